// Starts the relay, the servers and the SDK's client, and stops them when a test ends.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { mkdtemp, readdir, readFile, readlink, rm } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';

import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

assert.ok(process.env.RELAY, 'set RELAY to the path of a filter-mcp-tools binary');
export const relay = resolve(process.env.RELAY);

const patienceMs = 20_000;

/** The absolute path of a file in this folder. */
export const here = (path) => resolve(import.meta.dirname, path);

/** The entry point of one of the official servers. */
export const official = (name) => here(`node_modules/@modelcontextprotocol/${name}/dist/index.js`);

export const names = (items) => items.map((item) => item.name);

/** All the text of a tool result, which must not be an error. */
export function textOf(result) {
  const text = result.content.map((part) => part.text).join('\n');
  assert.ok(!result.isError, text);
  return text;
}

/** Runs a command to its end, whatever its exit code. */
export function outcomeOf(command, args, options) {
  return new Promise((done) => {
    execFile(command, args, options, (error, stdout, stderr) => done({ code: error ? error.code : 0, stdout, stderr }));
  });
}

const cleanups = new WeakMap();

/** Like t.after, but last in, first out, so that a relay shuts down while its server is still up. */
function defer(t, cleanup) {
  if (!cleanups.has(t)) {
    cleanups.set(t, []);
    t.after(async () => {
      for (const next of cleanups.get(t)) await next();
    });
  }
  cleanups.get(t).unshift(cleanup);
}

/** A folder that outlasts whatever the test starts after it. */
export async function tempFolder(t) {
  const folder = await mkdtemp(join(tmpdir(), 'interop-'));
  defer(t, () => rm(folder, { recursive: true }));
  return folder;
}

/** All that lies in a folder, with no link followed. */
export async function snapshot(folder) {
  const read = (entry, path) => {
    if (entry.isDirectory()) return snapshot(path);
    return entry.isSymbolicLink() ? readlink(path) : readFile(path, 'utf8');
  };
  const found = {};
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    found[entry.name] = await read(entry, join(folder, entry.name));
  }
  return found;
}

/** Everything that has arrived from one source, in order. */
class Inbox {
  items = [];
  #events = new EventEmitter();

  add(item) {
    this.items.push(item);
    this.#events.emit('item');
  }

  addLines(stream) {
    createInterface({ input: stream }).on('line', (line) => this.add(line));
  }

  /** The first item that matches, whether it has arrived already or not. */
  async waitFor(matches) {
    const signal = AbortSignal.timeout(patienceMs);
    while (!this.items.some(matches)) {
      await once(this.#events, 'item', { signal }).catch(() => {
        assert.fail(`nothing matched ${matches} in ${JSON.stringify(this.items, null, 2)}`);
      });
    }
    return this.items.find(matches);
  }
}

/** Runs `node ...args`, or another command, as an HTTP server that announces its origin on stderr. */
export async function startHttpServer(t, args, { command = process.execPath, env } = {}) {
  const child = spawn(command, args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  const stderr = new Inbox();
  stderr.addLines(child.stderr);
  defer(t, async () => {
    child.kill('SIGKILL');
    await exited;
  });
  const line = await stderr.waitFor((line) => line.startsWith('listening on '));
  return { origin: line.split(' ').at(-1), stderr };
}

/** What the client says when a server asks it for roots, a sample or a form. */
export const answers = {
  'roots/list': { roots: [{ uri: 'file:///projects/atlas', name: 'atlas' }] },
  'sampling/createMessage': { role: 'assistant', model: 'stub', content: { type: 'text', text: 'forty-two' } },
  'elicitation/create': { action: 'accept', content: { name: 'Ada' } },
};

/**
 * Connects the SDK's client to `relay proxy ...args`. By default it opens as current clients do:
 * with server/discover, and with initialize if that fails.
 *
 * Returns the client, the frames that it received after connecting, the questions that it
 * answered, and the relay's stderr, which includes that of a stdio server.
 */
export async function connect(t, args, options = {}) {
  const { mode = 'auto', capabilities = { roots: { listChanged: true }, sampling: {}, elicitation: {} } } = options;
  const client = new Client({ name: 'interop', version: '1.0.0' }, { capabilities, versionNegotiation: { mode } });
  const [frames, questions, stderr] = [new Inbox(), new Inbox(), new Inbox()];

  for (const [method, answer] of Object.entries(answers)) {
    if (!capabilities[method.split('/')[0]]) continue;
    client.setRequestHandler(method, (request) => {
      questions.add(request);
      return answer;
    });
  }

  const { command = relay, env, cwd } = options;
  const transport = new StdioClientTransport({ command, args: ['proxy', ...args], env, cwd, stderr: 'pipe' });
  stderr.addLines(transport.stderr);
  defer(t, () => client.close());
  await client.connect(transport, { timeout: patienceMs });

  const deliver = transport.onmessage;
  transport.onmessage = (frame) => {
    frames.add(frame);
    deliver(frame);
  };
  return { client, frames, questions, stderr };
}

/** Asserts that the relay refuses a call, naming the tool. */
export function assertRefused(client, name, args = {}) {
  return assert.rejects(client.callTool({ name, arguments: args }), { code: -32602, message: new RegExp(name) });
}

/**
 * Calls a tool and returns the progress values that came before its result. They are read from the
 * frames because the SDK skips `onprogress` when the result arrives in the same read.
 */
export async function progressOf({ client, frames }, call) {
  const start = frames.items.length;
  textOf(await client.callTool(call, { onprogress() {} }));
  const seen = frames.items.slice(start);
  const end = seen.findIndex((frame) => frame.result?.content);
  return seen
    .slice(0, end)
    .filter((frame) => frame.method === 'notifications/progress' && frame.params.progressToken === seen[end].id)
    .map((frame) => frame.params.progress);
}

/** Calls a tool and cancels it at its first progress, when it is certain to be running. */
export function cancelOnceRunning(client, call) {
  const controller = new AbortController();
  const onprogress = () => controller.abort('no longer needed');
  return assert.rejects(client.callTool(call, { signal: controller.signal, onprogress }), /no longer needed/);
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
