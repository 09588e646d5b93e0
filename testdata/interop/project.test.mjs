// A team adopts the relay for a whole .mcp.json, commits the result, and uses a clone.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdir, readFile, realpath, symlink, writeFile } from 'node:fs/promises';
import { createServer, request } from 'node:http';
import { delimiter, dirname, join } from 'node:path';
import { test } from 'node:test';

import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

import { here, names, official, outcomeOf, relay, startHttpServer, tempFolder, textOf } from './helpers.mjs';
import { startIssuer } from './issuer.mjs';
import { assertCallWorks } from './notes.mjs';

const readJSON = async (path) => JSON.parse(await readFile(path, 'utf8'));
const watched = (name, server, ...args) => ({ command: 'node', args: [here('servers/watched.mjs'), name, official(server), ...args] });

/** Starts a hosted server, and returns its origin and the requests that it gets. */
async function startTracker(t) {
  const args = ['--import', here('servers/loopback.mjs'), official('server-everything'), 'streamableHttp'];
  const { origin } = await startHttpServer(t, args);
  const requests = [];
  const front = createServer((asked, answer) => {
    const { url, method, headers } = asked;
    requests.push(`${url} ${headers['x-key']}`);
    const forwarded = request(origin + url, { method, headers }, (reply) => {
      answer.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.on('error', () => answer.destroy()).pipe(answer);
    });
    asked.pipe(forwarded.on('error', () => answer.destroy()));
  }).listen(0, '127.0.0.1');
  await once(front, 'listening');
  t.after(() => front.close().closeAllConnections());
  return { origin: `http://127.0.0.1:${front.address().port}`, requests };
}

/** A person with a home folder and a key of their own, and so with no sign-in. */
async function newPerson(home, bin, key) {
  await mkdir(home);
  const PATH = [bin, dirname(process.execPath), process.env.PATH].join(delimiter);
  const env = { PATH, HOME: home, BROWSER: here('browser.mjs'), TRACKER_KEY: key };

  async function run(cwd, script, code = 0) {
    const outcome = await outcomeOf('sh', ['-ec', script], { cwd, env, timeout: 60_000 });
    assert.equal(outcome.code, code, `${script}\n${outcome.stdout}${outcome.stderr}`);
    assert.ok(!(outcome.stdout + outcome.stderr).includes(key));
    return outcome;
  }

  /** Runs a command that stops for want of a sign-in, then the one that it prints, then the first again. */
  async function runWithLogin(cwd, script) {
    const { stderr } = await run(cwd, script, 1);
    await run(cwd, stderr.match(/filter-mcp-tools login .*/)?.[0] ?? assert.fail(stderr));
    await run(cwd, script);
  }

  /** Starts an entry as Claude Code does: in the project, with its variables filled in, and all the environment. */
  async function use(cwd, name, work) {
    const file = await readFile(join(cwd, '.mcp.json'), 'utf8');
    const entry = JSON.parse(file.replace(/\$\{(\w+)\}/g, (_, variable) => env[variable])).mcpServers[name];
    // No roots, which the filesystem server would use in place of its folder.
    const client = new Client({ name: 'interop', version: '1.0.0' });
    await client.connect(new StdioClientTransport({ ...entry, cwd, env: { ...env, ...entry.env }, stderr: 'ignore' }));
    try {
      return await work(client);
    } finally {
      await client.close();
    }
  }

  /** What a local server was started with, and the tools that it showed. */
  const launchOf = (cwd, name) =>
    use(cwd, name, async (client) => {
      const tools = names((await client.listTools()).tools);
      const launch = await readJSON(join(home, `${name}.start`));
      delete launch.env.FILTER_MCP_TOOLS_DEPTH; // which stops a relay that starts itself
      return { ...launch, tools };
    });
  return { home, key, run, runWithLogin, use, launchOf };
}

test('init, login, init and check adopt a project, and its clone works', async (t) => {
  const scratch = await realpath(await tempFolder(t));
  const [bin, first, clone] = ['bin', 'first', 'clone'].map((name) => join(scratch, name));
  await Promise.all([mkdir(bin), mkdir(first)]);
  await symlink(relay, join(bin, 'filter-mcp-tools'));
  const tracker = await startTracker(t);
  const notes = await startHttpServer(t, [here('servers/guarded.mjs'), (await startIssuer(t)).origin]);
  const mcpServers = {
    files: watched('files', 'server-filesystem', '.'),
    memory: { ...watched('memory', 'server-memory'), env: { MEMORY_FILE_PATH: '${HOME}/memory.jsonl', MODE: 'as it was' } },
    tracker: { type: 'http', url: `${tracker.origin}/mcp?project=a`, headers: { 'X-Key': '${TRACKER_KEY}' } },
    notes: { type: 'http', url: `${notes.origin}/mcp` },
  };
  await writeFile(join(first, '.mcp.json'), JSON.stringify({ mcpServers }, null, 2));

  const author = await newPerson(join(scratch, 'author'), bin, 'q8Zr4Lw9Xk2Vb7Nm');
  const launches = async () => [await author.launchOf(first, 'files'), await author.launchOf(first, 'memory')];
  const before = await launches();
  await author.run(first, 'git init');
  await author.runWithLogin(first, 'filter-mcp-tools init');
  await author.run(first, 'filter-mcp-tools check');
  await author.run(first, 'git add . && git -c user.name=Test -c user.email=test@example.com commit -m Adopt');

  await t.test('each local server starts as it did', async () => assert.deepEqual(await launches(), before));

  await t.test('no policy or pins file holds a value of an entry', async () => {
    const values = [author.key, scratch, '127.0.0.1', 'project=a', 'memory.jsonl', 'as it was', 'watched.mjs'];
    await author.run(first, 'filter-mcp-tools init --freeze --force && filter-mcp-tools check');
    await author.run(first, `grep -rF ${values.map((value) => `-e '${value}'`).join(' ')} .mcp`, 1);
  });

  const colleague = await newPerson(join(scratch, 'colleague'), bin, 'h3Jd6Fs1Gp5Ty0Cu');
  await colleague.run(scratch, 'git clone first clone');
  await colleague.runWithLogin(clone, 'filter-mcp-tools check');

  for (const [who, person, cwd] of [['the author', author, first], ['a colleague', colleague, clone]]) {
    const call = (server, name, args) => person.use(cwd, server, async (client) => textOf(await client.callTool({ name, arguments: args })));

    await t.test(`${who} has their own folder, memory, key and sign-in`, async () => {
      assert.deepEqual((await call('files', 'list_allowed_directories', {})).split('\n').slice(1), [cwd]);

      await call('memory', 'create_entities', { entities: [{ name: who, entityType: 'person', observations: [] }] });
      assert.equal((await readJSON(join(person.home, 'memory.jsonl'))).name, who);

      tracker.requests.length = 0;
      assert.match(await call('tracker', 'echo', { message: 'hello' }), /hello/);
      assert.deepEqual(new Set(tracker.requests), new Set([`/mcp?project=a ${person.key}`]));

      await person.use(cwd, 'notes', assertCallWorks);
    });
  }

  await t.test('a second init adds just the new server', async () => {
    const file = await readJSON(join(clone, '.mcp.json'));
    file.mcpServers.more = watched('more', 'server-filesystem', '.');
    await writeFile(join(clone, '.mcp.json'), JSON.stringify(file));
    const { stdout } = await colleague.run(clone, 'filter-mcp-tools init >&2 && git add . && git diff --cached --name-only');
    assert.deepEqual(stdout.trim().split('\n'), ['.mcp.json', '.mcp/clients/codex.toml', '.mcp/more.json', '.mcp/more.pins.json']);
  });
});
