// The one step in CI, on a repository with real servers: it fails after each change that a reviewer must see.
import assert from 'node:assert/strict';
import { mkdir, readFile, realpath, rm, symlink, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { test } from 'node:test';

import { connect, here, names, official, outcomeOf, relay, startHttpServer, tempFolder, textOf } from './helpers.mjs';

const servers = {
  files: { command: 'server-filesystem', args: ['.'] },
  tracker: { type: 'http', url: '${TRACKER_URL}/mcp', headers: { Authorization: 'Bearer ${TRACKER_TOKEN}' } },
};

const write = (path) => ({ tool: 'write_file', arguments: { path: `\${configDir}/../${path}`, content: '' } });
const policies = {
  files: {
    rule: { tools: ['write_file'], under: { path: ['${configDir}/../docs'] } },
    tests: [
      { ...write('docs/a.md'), expect: 'allowed' },
      { ...write('a.md'), expect: 'refused', argument: 'path' },
      { tool: 'move_file', expect: 'hidden' },
    ],
  },
  tracker: {
    rule: { tools: ['echo'], allow: { message: ['acme'] } },
    tests: [
      { tool: 'echo', arguments: { message: 'acme' }, expect: 'allowed' },
      { tool: 'echo', arguments: { message: 'other' }, expect: 'refused', argument: 'message' },
    ],
  },
};

const reword = `require("readline").createInterface({ input: process.stdin })
  .on("line", (line) => console.log(line.replace("Create a new directory", "Make a new directory")))`;

test('check --all guards an adopted repository', async (t) => {
  const scratch = await realpath(await tempFolder(t));
  const [bin, cwd] = [join(scratch, 'bin'), join(scratch, 'project')];
  for (const folder of [bin, join(cwd, 'docs')]) await mkdir(folder, { recursive: true });
  await symlink(relay, join(bin, 'filter-mcp-tools'));
  const http = ['--import', here('servers/loopback.mjs'), official('server-everything'), 'streamableHttp'];
  const { origin } = await startHttpServer(t, http);
  const PATH = [bin, dirname(process.execPath), process.env.PATH].join(delimiter);
  const env = { PATH, HOME: bin, TRACKER_URL: origin, TRACKER_TOKEN: 'tracker-secret-5f1c9a7e' };

  /** Installs the filesystem server, with an edit to what it prints. */
  function installServer(pipe = '') {
    const script = `#!/bin/sh\nnode '${official('server-filesystem')}' "$@" ${pipe}\n`;
    return writeFile(join(bin, 'server-filesystem'), script, { mode: 0o755 });
  }

  async function run(command, ...args) {
    const { code, stdout, stderr } = await outcomeOf(command, args, { cwd, env });
    assert.equal(code, 0, stdout + stderr);
  }

  async function edit(path, change) {
    const file = JSON.parse(await readFile(join(cwd, path), 'utf8'));
    change(file);
    await writeFile(join(cwd, path), JSON.stringify(file, null, 2));
  }

  const all = ['--from', '.mcp.json', '--all'];
  const modes = { online: [[], env], offline: [['--offline'], { PATH: '/nonexistent', HOME: bin }] };

  /** Asserts that the check passes or, given patterns, fails with one line that matches them all. */
  async function assertCheck(mode, ...place) {
    const [flags, env] = modes[mode];
    const { code, stdout, stderr } = await outcomeOf(relay, ['check', ...all, '--strict', ...flags], { cwd, env });
    assert.equal(code, place.length ? 3 : 0, stdout + stderr);
    assert.ok(stdout.split('\n').some((line) => place.every((part) => part.test(line))), stdout);
  }

  const step = (name, body) =>
    t.test(name, async (t) => {
      await installServer();
      await run('git', 'checkout', '.');
      await body(t);
    });

  await installServer();
  await writeFile(join(cwd, '.mcp.json'), JSON.stringify({ mcpServers: servers }));
  await run('git', 'init');
  await run(relay, 'list', ...all);
  const risky = '*delete*,*move*,merge_*,*reset*,*run_code*';
  await run(relay, 'init', ...all, '--pin', '--portable', '--out', '.mcp', '--exclude-glob', risky);
  await assertCheck('online');
  for (const [name, { rule, tests }] of Object.entries(policies)) {
    await edit(`.mcp/${name}.json`, (config) => {
      config.filter.arguments = [rule];
      config.tests = tests;
    });
  }
  await run('git', 'add', '.');

  await step('it passes with rules and tests', () => assertCheck('online'));

  await step('with --offline it needs no server and no secret', async () => {
    await rm(join(bin, 'server-filesystem'));
    await assertCheck('offline');
  });

  for (const mode of Object.keys(modes)) {
    await step(`${mode}, it fails after a rule is deleted`, async () => {
      await edit('.mcp/files.json', (config) => delete config.filter.arguments);
      await assertCheck(mode, /^FAIL files: /, /write_file/, /refused/);
    });

    await step(`${mode}, it fails after a value is changed`, async () => {
      await edit('.mcp/tracker.json', (config) => (config.filter.arguments[0].allow.message = ['globex']));
      await assertCheck(mode, /^FAIL tracker: /, /echo/, /allowed/);
    });

    await step(`${mode}, it fails after the bare server is put back`, async () => {
      await edit('.mcp.json', (file) => (file.mcpServers.files = servers.files));
      await assertCheck(mode, /^FAIL files: /, /relay/);
    });
  }

  await step('it fails after an upgrade rewords a tool, until that is accepted', async () => {
    await installServer(`| node -e '${reword}'`);
    await assertCheck('online', /^FAIL files: /, /drift: create_directory/);
    await run(relay, 'pin', '--config', '.mcp/files.json', '--accept', 'create_directory');
    await assertCheck('online');
  });

  await step('it passes after tightening', async (t) => {
    const config = ['--config', '.mcp/files.json'];
    const start = async () => (await connect(t, config, { env, cwd, capabilities: {} })).client;
    await edit('.mcp/files.json', (config) => (config.auditLog = 'audit.jsonl'));
    const client = await start();
    textOf(await client.callTool({ name: 'write_file', arguments: { path: join(cwd, 'docs/a.md'), content: 'a' } }));
    await client.close();

    await run(relay, 'init', ...config, '--freeze', '--used', '.mcp/audit.jsonl', '--out', '.mcp/files.json', '--force');
    assert.deepEqual(names((await (await start()).listTools()).tools), ['write_file']);
    assert.equal(JSON.parse(await readFile(join(cwd, '.mcp/files.json'), 'utf8')).tests.length, 3);
    await assertCheck('online');
    await run(relay, 'pin', ...config);
    for (const mode of Object.keys(modes)) await assertCheck(mode);
  });
});
