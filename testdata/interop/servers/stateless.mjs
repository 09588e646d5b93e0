// A server that speaks only 2026-07-28. Usage: node stateless.mjs stdio|http
import { once } from 'node:events';

import { toNodeHandler } from '@modelcontextprotocol/node';
import { completable, createMcpHandler, inputRequired, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

import { say, serveOnLoopback } from './serve.mjs';

const noteUri = 'notes://today';

// Over HTTP each request gets a server of its own, so what outlives a request is kept here.
let grown = false;

function addPlainTools(server) {
  server.registerTool('echo', { inputSchema: z.object({ message: z.string() }) }, ({ message }) => say(message));
  server.registerTool('hidden_wipe', {}, () => say('wiped'));

  // Over HTTP the SDK refuses this call unless Mcp-Param-Region agrees with the argument.
  const region = z.string().meta({ 'x-mcp-header': 'Region' });
  server.registerTool('locate', { inputSchema: z.object({ region }) }, (args, ctx) =>
    say(JSON.stringify({ region: args.region, header: ctx.http?.req.headers.get('mcp-param-region') })),
  );
}

function addSlowTools(server) {
  const report = ({ mcpReq }, progress) =>
    mcpReq.notify({
      method: 'notifications/progress',
      params: { progressToken: mcpReq._meta.progressToken, progress },
    });

  server.registerTool('count', {}, async (ctx) => {
    for (const step of [1, 2, 3]) await report(ctx, step);
    return say('counted');
  });

  server.registerTool('hang', {}, async (ctx) => {
    await Promise.all([once(ctx.mcpReq.signal, 'abort'), report(ctx, 1)]);
    console.error('cancelled hang');
    return say('too late');
  });
}

// Each of these takes two round trips, and ends by repeating the client's answer and the state.
function addAskingTools(server) {
  const questions = {
    ask_roots: inputRequired.listRoots(),
    ask_model: inputRequired.createMessage({
      messages: [{ role: 'user', content: { type: 'text', text: 'six times seven?' } }],
      maxTokens: 10,
    }),
    ask_user: inputRequired.elicit({ message: 'Who are you?', requestedSchema: z.object({ name: z.string() }) }),
  };
  for (const [name, question] of Object.entries(questions)) {
    server.registerTool(name, {}, ({ mcpReq }) => {
      const answer = mcpReq.inputResponses?.question;
      if (!answer) return inputRequired({ inputRequests: { question }, requestState: `state of ${name}` });
      return say(JSON.stringify({ answer, state: mcpReq.requestState() }));
    });
  }
}

function addChangingTools(server, notify) {
  const addLateTools = () => {
    for (const name of ['late', 'hidden_late']) server.registerTool(name, {}, () => say(name));
  };
  if (grown) addLateTools();

  server.registerTool('grow', {}, () => {
    grown = true;
    addLateTools();
    notify.toolsChanged();
    return say('grown');
  });

  server.registerTool('touch', {}, async () => {
    await notify.resourceUpdated(noteUri);
    return say('touched');
  });
}

function addPromptAndResource(server) {
  const city = completable(z.string(), (start) => ['Lima', 'Lisbon', 'Oslo'].filter((name) => name.startsWith(start)));
  server.registerPrompt('visit', { argsSchema: z.object({ city }) }, (args) => ({
    messages: [{ role: 'user', content: { type: 'text', text: `Plan a day in ${args.city}.` } }],
  }));
  server.registerResource('today', noteUri, {}, () => ({ contents: [{ uri: noteUri, text: 'Water the plants.' }] }));
}

function build(notifierFor) {
  const capabilities = { tools: { listChanged: true }, resources: { subscribe: true } };
  const server = new McpServer({ name: 'stateless', version: '1.0.0' }, { capabilities });
  addPlainTools(server);
  addSlowTools(server);
  addAskingTools(server);
  addChangingTools(server, notifierFor(server));
  addPromptAndResource(server);
  return server;
}

if (process.argv[2] === 'http') {
  const handler = createMcpHandler(() => build(() => handler.notify), { legacy: 'reject' });
  serveOnLoopback(toNodeHandler(handler));
} else {
  const notifierFor = (server) => ({
    toolsChanged: () => server.sendToolListChanged(),
    resourceUpdated: (uri) => server.server.sendResourceUpdated({ uri }),
  });
  serveStdio(() => build(notifierFor), { legacy: 'reject' });
}
