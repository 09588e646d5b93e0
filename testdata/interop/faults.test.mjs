// The SDK's client takes the same steps with a faulty server directly and through the relay, and
// must get at least as far through the relay.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { Client, SSEClientTransport, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

import { here, names, relay, startHttpServer, textOf } from './helpers.mjs';

const server = here('servers/faulty.mjs');
const filter = ['--exclude-glob', 'hidden_*'];

// This only turns a hang into a failed step.
const patience = { timeout: 10_000 };

/** Each step throws unless it succeeds. */
const steps = {
  connect: ({ client, transport }) => client.connect(transport, patience),

  async list({ client, row, isRelayed }) {
    const listed = names((await client.listTools(undefined, patience)).tools);
    assert.deepEqual(isRelayed ? listed : listed.filter((name) => name !== 'hidden_wipe'), row.tools ?? ['echo']);
  },

  async call({ client }) {
    assert.equal(textOf(await client.callTool({ name: 'echo', arguments: {} }, patience)), 'ran echo');
  },

  'be told the error': (run) => assert.rejects(steps.call(run), run.row.error),

  idle: () => sleep(5100),

  async 'see the subscription end'({ client }) {
    const subscription = await client.listen({ toolsListChanged: true }, patience);
    const stillOpen = sleep(patience.timeout, 'still open', { ref: false });
    assert.equal(await Promise.race([subscription.closed, stillOpen]), 'remote');
  },
};

const usual = ['connect', 'list', 'call'];
const refused = ['connect', 'list', 'be told the error'];
const apps = { extensions: { 'io.modelcontextprotocol/ui': { mimeTypes: ['text/html;profile=mcp-app'] } } };

// Through the relay, every step of a row must succeed.
const rows = {
  'only integer ids': { fault: 'integer-ids', over: ['stdio', 'http'] },
  'ids that come back as text': { fault: 'text-ids', over: ['stdio', 'http', 'sse'] },
  'a 202, and the answer on the GET stream': { fault: 'accepted', over: ['http'] },
  'an error with a null id': { fault: 'null-id', over: ['stdio', 'http'], steps: refused, error: /no such repo/ },
  'an interactive shell with no terminal': { fault: 'none', over: ['bash'] },
  "a load balancer's cookie": { fault: 'cookie', over: ['http'] },
  'a 301 for the stream': { fault: '301', over: ['sse'] },
  'a 302 for the stream': { fault: '302', over: ['sse'] },
  'a lost session that is "Not Found"': { fault: 'not-found', over: ['http'], steps: [...refused, 'call'], error: /Not Found/ },
  'a stream that is polled for 3 s': { fault: 'polling', over: ['http'] },
  'idle connections that close after 5 s': { fault: 'idle', over: ['http'], steps: ['connect', 'list', 'idle', 'call'] },
  'no tools yet, and no rule': { fault: 'no-tools', over: ['stdio'], steps: ['connect', 'list'], tools: [], rules: [] },
  'more tools for MCP Apps': { fault: 'apps', over: ['stdio'], capabilities: apps, tools: ['echo', 'show_chart'] },
  'a subscription that the server cancels': {
    fault: 'cancelled-listen',
    over: ['stdio'],
    mode: 'auto',
    steps: ['connect', 'list', 'see the subscription end', 'call'],
  },
  'a 429 with Retry-After': { fault: 'rate-limit', over: ['http'], steps: refused, error: /retry after 7 s/ },
};

// setsid leaves the shell no terminal, even if the tests are run from one.
const interactiveShell = ['setsid', '--wait', 'bash', '--norc', '-ic', '"$@"', 'bash'];

const child = ([command, ...args]) => new StdioClientTransport({ command, args, stderr: 'ignore' });

/** Starts a server. Returns the SDK's way to reach it, and the relay's. */
async function start(t, over, fault) {
  if (over === 'http' || over === 'sse') {
    const { origin } = await startHttpServer(t, [server, 'http', fault]);
    const url = new URL(over === 'sse' ? '/sse' : '/mcp', origin);
    const Transport = over === 'sse' ? SSEClientTransport : StreamableHTTPClientTransport;
    return { direct: () => new Transport(url), flags: ['--transport', over, '--url', url.href] };
  }
  const shell = over === 'bash' ? interactiveShell : [];
  const command = [...shell, process.execPath, server, 'stdio', fault];
  return { direct: () => child(command), flags: ['--', ...command] };
}

/** Takes a row's steps against a new server, up to the first that fails. */
async function walk(t, row, over, isRelayed) {
  const { direct, flags } = await start(t, over, row.fault);
  const relayed = [relay, 'proxy', ...(row.rules ?? filter), ...flags];
  const transport = isRelayed ? child(relayed) : direct();
  const options = { capabilities: row.capabilities ?? {}, versionNegotiation: { mode: row.mode ?? 'legacy' } };
  const client = new Client({ name: 'interop', version: '1.0.0' }, options);
  let done = 0;
  for (const step of row.steps ?? usual) {
    try {
      await steps[step]({ client, transport, row, isRelayed });
    } catch (error) {
      await client.close();
      return { done, failure: `failed to ${step}: ${error.message.replace(/\s+/g, ' ')}` };
    }
    done++;
  }
  await client.close();
  return { done };
}

describe('the relay gets at least as far as the client alone', { concurrency: 3 }, () => {
  for (const [title, row] of Object.entries(rows)) {
    for (const over of row.over) {
      const skip = over === 'bash' && process.platform !== 'linux';
      test(`${title}, over ${over}`, { skip }, async (t) => {
        const direct = await walk(t, row, over, false);
        const relayed = await walk(t, row, over, true);
        t.diagnostic(`directly: ${direct.failure ?? 'every step'}`);
        assert.ok(relayed.done >= direct.done, `only through the relay, the client ${relayed.failure}`);
        assert.equal(relayed.failure, undefined);
      });
    }
  }
});
