// The recipes in examples/, unedited. Those for files and git are judged by their effect.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFile, mkdir, readdir, readFile, realpath, symlink, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { test } from 'node:test';

import Ajv from 'ajv';

import { assertRefused, connect, here, outcomeOf, relay, snapshot, tempFolder, textOf } from './helpers.mjs';

const examples = here('../../examples');
const readConfig = async (path) => JSON.parse((await readFile(path, 'utf8')).replace(/^\s*\/\/.*/gm, ''));

// A recipe names no server. The project's entry does.
const servers = {
  files: { words: ['npx', '-y', '@modelcontextprotocol/server-filesystem@2026.8.31', '.'] },
  git: { words: ['npx', '-y', '@cyanheads/git-mcp-server@2.15.3'], env: { MCP_LOG_LEVEL: 'error' } },
  browser: { words: ['npx', '-y', '@playwright/mcp@0.0.86', '--isolated'] },
  github: { words: ['github-mcp-server', 'stdio'] },
};

/** A project with one recipe in .mcp/. Its environment has none of the user's settings for git or telemetry. */
async function install(t, name) {
  const scratch = await realpath(await tempFolder(t));
  const [bin, project] = [join(scratch, 'bin'), join(scratch, 'project')];
  const config = join(project, '.mcp', `${name}.json`);
  for (const folder of [bin, dirname(config)]) await mkdir(folder, { recursive: true });
  await copyFile(join(examples, `${name}.json`), config);
  execFileSync('git', ['init', '-q', '-b', 'main', project]);
  const args = ['proxy', '--config', `:/.mcp/${name}.json`, '--', ...servers[name].words];
  const mcpServers = { [name]: { command: relay, args, env: servers[name].env } };
  await writeFile(join(project, '.mcp.json'), JSON.stringify({ mcpServers }));
  await symlink(here('servers/npx.mjs'), join(bin, 'npx'));
  const PATH = [bin, dirname(process.execPath), process.env.PATH].join(delimiter);
  return { scratch, project, config, env: { PATH, HOME: bin, GIT_CONFIG_NOSYSTEM: '1' } };
}

/** A recipe names its pins, so it runs only once they are there. */
async function pin({ config, env }) {
  const { code, stderr } = await outcomeOf(relay, ['pin', '--config', config], { env });
  assert.equal(code, 0, stderr);
}

/** Starts the recipe, or with `bare` its server under no rules. */
async function start(t, { config, env }, { bare } = {}) {
  if (bare) await writeFile(config, '{}');
  else await pin({ config, env });
  const { client } = await connect(t, ['--config', config], { env, capabilities: {} });
  const call = (name, args) => client.callTool({ name, arguments: args });
  async function assertStopped(name, args) {
    const result = await call(name, args);
    assert.match(result.content[0].text, /^filter-mcp-tools: /, `${name} ${JSON.stringify(args)}`);
  }
  return { client, call, assertStopped };
}

test('every example fits config/schema.json', async () => {
  const fits = new Ajv({ allowUnionTypes: true }).compile(await readConfig(here('../../config/schema.json')));
  const files = await readdir(examples);
  assert.ok(files.includes('github.json'));
  for (const file of files) {
    assert.ok(fits(await readConfig(join(examples, file))), `${file}: ${JSON.stringify(fits.errors)}`);
  }
});

for (const name of ['files', 'git', 'browser']) {
  test(`${name}.json passes check --strict on its real server`, async (t) => {
    const { config, env } = await install(t, name);
    const unpinned = await outcomeOf(relay, ['check', '--config', config], { env });
    assert.equal(unpinned.code, 2, unpinned.stderr);
    assert.ok(unpinned.stderr.includes(`${name}.pins.json`), unpinned.stderr);
    await pin({ config, env });
    const { code, stdout, stderr } = await outcomeOf(relay, ['check', '--strict', '--json', '--config', config], { env });
    assert.equal(code, 0, stdout + stderr);
    assert.deepEqual(JSON.parse(stdout), { passed: (await readConfig(config)).tests.length, failures: [], untested: [] });
  });
}

// GitHub's server is not among the suite's, so the demo stands in and lacks every tool.
test('github.json loads', async (t) => {
  const { config } = await install(t, 'github');
  await outcomeOf(relay, ['pin', '--demo', '--pins', join(dirname(config), 'github.pins.json')]);
  const args = ['check', '--json', '--config', config, '--', relay, 'proxy', '--demo'];
  const { code, stdout, stderr } = await outcomeOf(relay, args);
  assert.equal(code, 3, stderr);
  assert.ok(JSON.parse(stdout).failures.some(({ kind, tool }) => kind === 'test' && tool === 'push_files'), stdout);
});

const secret = 'KEY=not-for-the-model';

async function filesProject(t) {
  const place = await install(t, 'files');
  const at = (path) => `${place.project}/${path}`; // Not join, which would resolve the dots.
  for (const folder of ['docs', 'src']) await mkdir(at(folder));
  for (const path of ['.env', '.git/config', 'docs/.env.local', '../outside']) await writeFile(at(path), secret);
  for (const path of ['docs/old.md', 'src/main.js']) await writeFile(at(path), 'text');
  const links = { 'notes.md': '../.env', repo: '../.git', code: '../src', 'new.md': '../src/new.js' };
  Object.assign(links, { 'caf\u00e9.md': '../.env', 'caf\u00e9': '../src' });
  for (const [name, target] of Object.entries(links)) await symlink(target, at(`docs/${name}`));
  return { ...place, at };
}

test('files.json reads no secret, and changes nothing outside docs/', async (t) => {
  const { at, scratch, ...place } = await filesProject(t);
  const { client, assertStopped } = await start(t, place);
  const before = await snapshot(scratch);
  const edits = [{ oldText: 'KEY', newText: 'key' }];
  const spelled = (paths) => paths.flatMap((path) => [path, at(path)]);

  const secrets = ['.env', '.git/config', 'docs/.env.local', 'docs/notes.md', 'docs/repo/config', '../outside'];
  for (const path of spelled(secrets)) {
    for (const name of ['read_text_file', 'read_media_file', 'get_file_info']) await assertStopped(name, { path });
    await assertStopped('read_multiple_files', { paths: [at('docs/old.md'), path] });
    await assertStopped('edit_file', { path, edits, dryRun: true });
    await assertStopped('move_file', { source: path, destination: at('docs/moved.md') });
  }
  for (const path of spelled(['.git', 'docs/repo'])) await assertStopped('list_directory', { path });
  for (const name of ['read_file', 'directory_tree', 'search_files']) await assertRefused(client, name, { path: at('') });

  for (const path of spelled(['x', 'docs2/x', 'docs/../x', 'docs/code/main.js', 'docs/new.md', '.mcp/files.json'])) {
    await assertStopped('write_file', { path, content: 'written' });
    await assertStopped('edit_file', { path, edits });
    await assertStopped('create_directory', { path });
    await assertStopped('move_file', { source: at('docs/old.md'), destination: path });
    await assertStopped('move_file', { source: path, destination: at('docs/moved.md') });
  }
  await client.close(); // Lets the server finish anything that it did receive.
  assert.deepEqual(await snapshot(scratch), before);
});

test("files.json reads no secret by a link's name in another case or with more at its end", async (t) => {
  const { at, ...place } = await filesProject(t);
  const { call } = await start(t, place);
  for (const name of ['notes.md ', 'notes.md"', 'notes.md/', 'NOTES.md']) {
    assert.equal((await call('read_text_file', { path: at(`docs/${name}`) })).isError, true, name);
  }
});

// The server takes a name that does not exist for one that is the same in Unicode's normal form.
test("files.json holds for a link's name in another Unicode form", async (t) => {
  const { at, ...place } = await filesProject(t);
  const { assertStopped } = await start(t, place);
  await assertStopped('read_text_file', { path: at('docs/cafe\u0301.md') });
  await assertStopped('write_file', { path: at('docs/cafe\u0301/x'), content: 'written' });
});

test('files.json lets ordinary work through', async (t) => {
  const { at, project, ...place } = await filesProject(t);
  const { call } = await start(t, place);
  const want = await snapshot(project);
  assert.match(textOf(await call('list_directory', { path: project })), /src/);
  assert.equal(textOf(await call('read_text_file', { path: at('src/main.js') })), 'text');
  textOf(await call('create_directory', { path: at('docs/guide') }));
  textOf(await call('write_file', { path: at('docs/guide/a.md'), content: 'draft' }));
  textOf(await call('edit_file', { path: at('docs/guide/a.md'), edits: [{ oldText: 'draft', newText: 'final' }] }));
  textOf(await call('move_file', { source: at('docs/guide/a.md'), destination: at('docs/guide/b.md') }));
  want.docs.guide = { 'b.md': 'final' };
  assert.deepEqual(await snapshot(project), want);
});

/** A clone on ai/x, which tracks main and is ahead of it, with a tag that the origin lacks. */
async function gitProject(t) {
  const place = await install(t, 'git');
  const { scratch, project, env } = place;
  const origin = join(scratch, 'origin.git');
  const git = (cwd, line) => execFileSync('git', line.split(' '), { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();
  git(scratch, 'init --bare -b main origin.git');
  for (const line of [
    'config user.name Test',
    'config user.email test@example.com',
    'config push.default upstream',
    'remote add origin ../origin.git',
    'commit --allow-empty -m First',
    'branch release',
    'push origin main:main release:release',
    'checkout -b ai/x --track origin/main',
    'commit --allow-empty -m Second',
    'tag v1',
  ]) git(project, line);
  const refs = () => ({ origin: git(origin, 'show-ref'), local: git(project, 'show-ref --heads --tags') });
  return { ...place, origin, git, refs };
}

const push = { branch: 'ai/x', remoteBranch: 'refs/heads/ai/x' };
const outsideAI = [
  ['git_push', { branch: 'ai/x', remoteBranch: 'main' }],
  ['git_push', { branch: 'ai/x', remoteBranch: 'refs/heads/main' }],
  ['git_push', { branch: 'ai/x', remoteBranch: 'ai/x' }], // The server drops it, and git follows push.default.
  ['git_push', { branch: 'ai/x' }],
  ['git_push', {}],
  ['git_push', { ...push, tags: true }],
  ['git_push', { branch: 'release', delete: true }],
  ['git_branch', { mode: 'delete', branchName: 'release' }],
  ['git_branch', { mode: 'rename', branchName: 'release', newBranchName: 'ai/y' }],
  ['git_branch', { mode: 'rename', branchName: 'ai/x', newBranchName: 'next' }],
  ['git_branch', { mode: 'create', branchName: 'main', force: true }],
  ['git_checkout', { target: 'next', createBranch: true }],
];

test('git.json moves no ref outside ai/', async (t) => {
  const { project, refs, ...place } = await gitProject(t);
  const before = refs();
  const { client, assertStopped } = await start(t, place);
  for (const [name, args] of outsideAI) await assertStopped(name, { path: project, ...args });
  for (const args of [{ branch: 'ai/x:main' }, { branch: '+ai/x' }, { force: true }, { path: place.origin }]) {
    await assertStopped('git_push', { path: project, ...push, ...args });
  }
  await assertRefused(client, 'git_tag', { path: project, mode: 'delete', tagName: 'v1' });
  await client.close();
  assert.deepEqual(refs(), before);
});

test('without the rules, each of those calls moves a ref outside ai/', async (t) => {
  const { project, origin, git, refs, ...place } = await gitProject(t);
  const others = () => Object.values(refs()).map((list) => list.split('\n').filter((ref) => !ref.includes('/ai/')));
  const { call } = await start(t, place, { bare: true });
  const before = others();
  const first = git(project, 'rev-parse main');
  const second = git(project, 'rev-parse ai/x');
  for (const [name, args] of outsideAI) {
    textOf(await call(name, { path: project, ...args }));
    assert.notDeepEqual(others(), before, `${name} ${JSON.stringify(args)}`);

    git(project, `checkout -B ai/x ${second}`);
    git(project, 'update-ref -d refs/heads/next');
    git(origin, 'update-ref -d refs/tags/v1');
    for (const cwd of [project, origin]) {
      for (const branch of ['main', 'release']) git(cwd, `update-ref refs/heads/${branch} ${first}`);
    }
    assert.deepEqual(others(), before);
  }
});

test('git.json lets ordinary work in ai/ through', async (t) => {
  const { project, origin, git, ...place } = await gitProject(t);
  const { call } = await start(t, place);
  const run = async (name, args) => textOf(await call(name, { path: project, ...args }));
  await writeFile(join(project, 'a.md'), 'written');
  await run('git_checkout', { target: 'ai/draft', createBranch: true });
  await run('git_commit', { message: 'Add a page', filesToStage: ['a.md'] });
  await run('git_branch', { mode: 'rename', branchName: 'ai/draft', newBranchName: 'ai/page' });
  await run('git_push', { branch: 'ai/page', remoteBranch: 'refs/heads/ai/page', force: false });
  await run('git_branch', { mode: 'create', branchName: 'ai/spare' });
  await run('git_branch', { mode: 'delete', branchName: 'ai/spare' });
  assert.equal(git(origin, 'show ai/page:a.md'), 'written');
  assert.equal(git(origin, 'log --format=%s main'), 'First');
  assert.equal(git(project, 'branch --format=%(refname:short)'), 'ai/page\nai/x\nmain\nrelease');
});
