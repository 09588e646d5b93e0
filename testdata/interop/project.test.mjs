// A team adopts the relay for a whole .mcp.json, commits the result, and uses a clone.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { copyFile, mkdir, readFile, realpath, symlink, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';

import { assertRefused, connect, here, names, official, relay, startHttpServer, tempFolder, textOf } from './helpers.mjs';

const secret = 'tracker-secret-5f1c9a7e';
const readJSON = async (path) => JSON.parse(await readFile(path, 'utf8'));

const servers = {
  files: { command: 'server-filesystem', args: ['.'] },
  everything: { command: 'server-everything' },
  tracker: { type: 'http', url: '${TRACKER_URL}/mcp', headers: { Authorization: 'Bearer ${TRACKER_TOKEN}' } },
  retired: { command: 'no-such-server', disabled: true },
  docs: { command: 'docs-server', args: ['proxy', '--demo'], disabledTools: ['docs_read'] },
};

/** Puts the servers on a PATH, as a package manager would, and starts the HTTP one. */
async function install(t, bin) {
  await mkdir(bin);
  await symlink(relay, join(bin, 'filter-mcp-tools'));
  await symlink(relay, join(bin, 'docs-server'));
  for (const name of ['server-filesystem', 'server-everything']) await symlink(official(name), join(bin, name));
  const args = ['--import', here('servers/loopback.mjs'), official('server-everything'), 'streamableHttp'];
  const { origin } = await startHttpServer(t, args);
  const PATH = [bin, dirname(process.execPath), process.env.PATH].join(delimiter);
  return { PATH, HOME: bin, TRACKER_URL: origin, TRACKER_TOKEN: secret };
}

test('three commands filter and pin a project, and its clone', async (t) => {
  const scratch = await realpath(await tempFolder(t));
  const [first, clone] = [join(scratch, 'first'), join(scratch, 'elsewhere', 'clone')];
  const env = await install(t, join(scratch, 'bin'));
  const run = (cwd, command, ...args) => promisify(execFile)(command, args, { cwd, env });
  const git = (cwd, ...args) => run(cwd, 'git', '-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args);

  async function adopt(cwd) {
    const all = ['--from', '.mcp.json', '--all'];
    await run(cwd, 'filter-mcp-tools', 'list', ...all);
    await run(cwd, 'filter-mcp-tools', 'init', ...all, '--exclude-glob', '*delete*', '--pin', '--portable', '--out', '.mcp');
    await copyFile(join(cwd, '.mcp/clients/mcp.json'), join(cwd, '.mcp.json'));
    await git(cwd, 'add', '.');
    await git(cwd, 'commit', '-m', 'Filter the servers');
  }

  async function start(t, name) {
    const { command, args } = (await readJSON(join(clone, '.mcp.json'))).mcpServers[name];
    assert.deepEqual([command, ...args], ['filter-mcp-tools', 'proxy', '--config', `:/.mcp/${name}.json`]);
    // No roots, which the filesystem server would use in place of its folder.
    return (await connect(t, args.slice(1), { env, cwd: join(clone, 'src'), capabilities: {} })).client;
  }

  await mkdir(join(first, 'src'), { recursive: true });
  await writeFile(join(first, 'src/main.txt'), 'source');
  await writeFile(join(first, '.mcp.json'), JSON.stringify({ mcpServers: servers }));
  await git(first, 'init');
  await adopt(first);
  await git(scratch, 'clone', first, clone);

  await t.test('no committed file holds the secret or a path of this machine', async () => {
    const files = (await git(clone, 'ls-files')).stdout.trim().split('\n');
    assert.equal(files.filter((file) => file.endsWith('.pins.json')).length, 4);
    for (const file of files) {
      const content = await readFile(join(clone, file), 'utf8');
      for (const local of [secret, scratch, here('.'), relay]) assert.ok(!content.includes(local), `${file} holds ${local}`);
    }
    assert.deepEqual((await readJSON(join(clone, '.mcp.json'))).mcpServers.retired, servers.retired);
  });

  await t.test('the filesystem server serves the clone', async (t) => {
    const client = await start(t, 'files');
    const allowed = textOf(await client.callTool({ name: 'list_allowed_directories', arguments: {} }));
    assert.deepEqual(allowed.split('\n').slice(1), [clone]);
  });

  await t.test("the shared rule and the entry's own both hide a tool", async (t) => {
    const client = await start(t, 'docs');
    assert.notDeepEqual((await client.listTools()).tools, []);
    await assertRefused(client, 'docs_delete');
    await assertRefused(client, 'docs_read');
  });

  for (const name of ['everything', 'tracker']) {
    await t.test(`${name} serves what is pinned, and no more`, async (t) => {
      const path = join(clone, `.mcp/${name}.pins.json`);
      await writeFile(path, (await readFile(path, 'utf8')).replace('"get-sum"', '"get-sun"'));
      const client = await start(t, name);
      assert.ok(!names((await client.listTools()).tools).includes('get-sum'));
      assert.match(textOf(await client.callTool({ name: 'echo', arguments: { message: 'hello' } })), /hello/);
      await git(clone, 'checkout', path);
    });
  }

  await t.test('a second round adds just the sixth server', async (t) => {
    const file = await readJSON(join(clone, '.mcp.json'));
    file.mcpServers.sources = { command: 'server-filesystem', args: ['src'] };
    await writeFile(join(clone, '.mcp.json'), JSON.stringify(file));
    await adopt(clone);
    assert.deepEqual((await git(clone, 'diff', '--name-only', 'HEAD~')).stdout.trim().split('\n'), [
      '.mcp.json',
      '.mcp/clients/codex.toml',
      '.mcp/clients/mcp.json',
      '.mcp/sources.json',
      '.mcp/sources.pins.json',
    ]);
    const client = await start(t, 'sources');
    const read = { name: 'read_text_file', arguments: { path: join(clone, 'src/main.txt') } };
    assert.equal(textOf(await client.callTool(read)), 'source');
  });
});
