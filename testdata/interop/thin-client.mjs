// The client that the conformance suite runs. It knows nothing of HTTP: it writes
// lines to `relay proxy`, and uses whatever the server offers.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const revision = process.env.MCP_CONFORMANCE_PROTOCOL_VERSION;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');
const stateless = revision >= '2026-07-28';
const clientInfo = { name: 'thin-client', version: '1.0.0' };
const capabilities = { roots: {}, sampling: {}, elicitation: { form: {} } };

const flags = ['--url', process.argv.at(-1), '--exclude-glob', '*delete*', '--allow-empty'];
if (scenario.startsWith('auth/')) flags.push('--oauth');
if (scenario === 'auth/basic-cimd') flags.push('--oauth-client-id', 'https://conformance-test.local/client-metadata.json');
if (scenario === 'auth/client-credentials-basic') flags.push('--oauth-grant', 'client-credentials');
if (context.client_secret) flags.push('--oauth-client-id', context.client_id, '--oauth-client-secret-env', 'SECRET');
const env = { ...process.env, SECRET: context.client_secret };
const relay = spawn(process.env.RELAY, ['proxy', ...flags], { env, stdio: ['pipe', 'pipe', 'inherit'] });
const write = (frame) => relay.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...frame })}\n`);

/** Gives each property its default, or else a value of its type if it is required. */
function fill({ properties = {}, required = [] } = {}) {
  const samples = { number: 2, integer: 2, boolean: true, string: 'text' };
  const value = (name) => properties[name].default ?? (required.includes(name) ? samples[properties[name].type] : undefined);
  return Object.fromEntries(Object.keys(properties).map((name) => [name, value(name)]));
}

const reply = (question) => ({ action: 'accept', content: fill(question.params?.requestedSchema) });

const waiting = new Map();
createInterface({ input: relay.stdout }).on('line', (line) => {
  const frame = JSON.parse(line);
  if (!frame.method) waiting.get(frame.id)(frame);
  else if ('id' in frame) write({ id: frame.id, result: reply(frame) });
});

function send(method, params) {
  const id = waiting.size + 1;
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': revision,
    'io.modelcontextprotocol/clientInfo': clientInfo,
    'io.modelcontextprotocol/clientCapabilities': capabilities,
  };
  write({ id, method, params: stateless ? { ...params, _meta } : params });
  return new Promise((resolve) => waiting.set(id, resolve));
}

async function ask(method, params = {}) {
  let { result, error } = await send(method, params);
  if (error?.data?.supported?.includes(revision)) ({ result, error } = await send(method, params));
  if (error) throw new Error(`${method}: ${error.message}`);
  if (result.resultType !== 'input_required') return result;
  const inputResponses = Object.fromEntries(Object.entries(result.inputRequests).map(([key, question]) => [key, reply(question)]));
  return ask(method, { ...params, inputResponses, requestState: result.requestState });
}

async function useServer() {
  const server = stateless
    ? await ask('server/discover')
    : await ask('initialize', { protocolVersion: revision, capabilities, clientInfo });
  if (!stateless) write({ method: 'notifications/initialized' });
  const offers = server.capabilities ?? {};

  if (offers.tools) {
    const { tools } = await ask('tools/list');
    const calls = context.toolCalls ?? tools.map(({ name, inputSchema }) => ({ name, arguments: fill(inputSchema) }));
    if (scenario === 'json-schema-ref-no-deref') return; // its server lists a tool, but has no tools/call
    for (const call of calls) await ask('tools/call', call);
  }
  if (offers.resources) for (const { uri } of (await ask('resources/list')).resources) await ask('resources/read', { uri });
  if (offers.prompts) for (const { name } of (await ask('prompts/list')).prompts) await ask('prompts/get', { name });
}

try {
  await useServer();
} finally {
  relay.stdin.end();
  await once(relay, 'exit');
}
