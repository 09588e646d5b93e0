// The SDK's client, through the relay, to server-everything over each transport.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import {
  assertRefused,
  cancelOnceRunning,
  connect,
  here,
  names,
  official,
  progressOf,
  startHttpServer,
  textOf,
} from './helpers.mjs';

// An allowlist, which also keeps the tool that fetches URLs out of reach.
const kept = [
  'echo',
  'toggle-subscriber-updates',
  'trigger-long-running-operation',
  'get-roots-list',
  'trigger-elicitation-request',
  'trigger-sampling-request',
];
const rules = ['--include', kept.join(','), '--include-glob', 'get-s*', '--exclude-regex', '/SUM|structured/i'];

const server = ['--import', here('servers/report-cancel.mjs'), official('server-everything')];
const documentUri = 'demo://resource/static/document/features.md';

async function overStdio(t, options) {
  const session = await connect(t, [...rules, '--', process.execPath, ...server, 'stdio'], options);
  return { ...session, serverLog: session.stderr };
}

const overNetwork = (mode, path, flags) => async (t, options) => {
  const { origin, stderr } = await startHttpServer(t, ['--import', here('servers/loopback.mjs'), ...server, mode]);
  const session = await connect(t, [...rules, ...flags, '--url', origin + path], options);
  return { ...session, serverLog: stderr };
};

const transports = {
  stdio: overStdio,
  'Streamable HTTP': overNetwork('streamableHttp', '/mcp', []),
  SSE: overNetwork('sse', '/sse', ['--transport', 'sse']),
};

for (const [transport, open] of Object.entries(transports)) {
  describe(`server-everything over ${transport}`, () => {
    test('a client that opens with server/discover falls back to 2025-11-25', async (t) => {
      const { client } = await open(t, { mode: 'auto' });
      assert.equal(client.getNegotiatedProtocolVersion(), '2025-11-25');
      assert.equal(client.getServerVersion().name, 'mcp-servers/everything');
    });

    // The rest open with initialize, which saves starting a second relay for the probe.
    const start = (t) => open(t, { mode: 'legacy' });

    test('only kept tools are listed and callable', async (t) => {
      const { client } = await start(t);
      assert.deepEqual(names((await client.listTools()).tools), kept);
      assert.equal(textOf(await client.callTool({ name: 'echo', arguments: { message: 'héllo' } })), 'Echo: héllo');
      await assertRefused(client, 'get-sum', { a: 1, b: 2 });
      await assertRefused(client, 'get-tiny-image');
    });

    test('prompts and completion', async (t) => {
      const { client } = await start(t);
      assert.ok(names((await client.listPrompts()).prompts).includes('args-prompt'));

      const { messages } = await client.getPrompt({ name: 'args-prompt', arguments: { city: 'Oslo' } });
      assert.match(messages[0].content.text, /Oslo/);

      const { completion } = await client.complete({
        ref: { type: 'ref/prompt', name: 'completable-prompt' },
        argument: { name: 'department', value: 'S' },
      });
      assert.deepEqual(completion.values, ['Sales', 'Support']);
    });

    test('resources and subscriptions', async (t) => {
      const { client, frames } = await start(t);
      assert.ok((await client.listResources()).resources.some(({ uri }) => uri === documentUri));
      assert.equal((await client.listResourceTemplates()).resourceTemplates.length, 2);
      assert.match((await client.readResource({ uri: documentUri })).contents[0].text, /^# Everything/);

      await client.subscribeResource({ uri: documentUri });
      textOf(await client.callTool({ name: 'toggle-subscriber-updates', arguments: {} }));
      const update = await frames.waitFor(({ method }) => method === 'notifications/resources/updated');
      assert.equal(update.params.uri, documentUri);
      assert.deepEqual(await client.unsubscribeResource({ uri: documentUri }), {});
    });

    test('progress arrives in order, before the result', async (t) => {
      const call = { name: 'trigger-long-running-operation', arguments: { duration: 0.03, steps: 3 } };
      assert.deepEqual(await progressOf(await start(t), call), [1, 2, 3]);
    });

    test('a cancellation reaches the server, and the session goes on', async (t) => {
      const { client, serverLog } = await start(t);
      const name = 'trigger-long-running-operation';
      await cancelOnceRunning(client, { name, arguments: { duration: 60, steps: 600 } });
      assert.match(await serverLog.waitFor((line) => line.includes(`cancelled ${name}`)), /no longer needed/);
      assert.deepEqual(await client.ping(), {});
    });

    test('roots', async (t) => {
      const { client } = await start(t);
      const text = textOf(await client.callTool({ name: 'get-roots-list', arguments: {} }));
      assert.match(text, /file:\/\/\/projects\/atlas/);
    });

    test('sampling', async (t) => {
      const { client, questions } = await start(t);
      const result = await client.callTool({ name: 'trigger-sampling-request', arguments: { prompt: 'six times seven?' } });
      assert.match(textOf(result), /forty-two/);
      const { params } = await questions.waitFor(({ method }) => method === 'sampling/createMessage');
      assert.match(params.messages[0].content.text, /six times seven/);
    });

    test('elicitation', async (t) => {
      const { client } = await start(t);
      assert.match(textOf(await client.callTool({ name: 'trigger-elicitation-request', arguments: {} })), /Name: Ada/);
    });
  });
}
