// Rules on paths, and the links on a disk, in front of the real server-filesystem.
// They are judged by what is read and what changes on disk.
import assert from 'node:assert/strict';
import { mkdir, realpath, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { test } from 'node:test';

import { connect, official, snapshot, tempFolder, textOf } from './helpers.mjs';

const secret = 'KEY=not-for-the-model';
const writers = ['write_file', 'edit_file', 'create_directory', 'move_file'];

/** Makes a project whose docs/ has links that lead out of it. The folder of its other name, link, is not its own. */
async function makeProject(t) {
  const home = await realpath(await tempFolder(t));
  const real = join(home, 'volume', 'project');
  const store = 'node_modules/.pnpm/pkg@1.0.0/node_modules/pkg';
  const files = {
    '.env': secret,
    'README.md': 'code',
    'docs/.env.local': secret,
    'docs/old.md': 'old',
    'docs/\u00fcber/a.md': 'a',
    'src/main.js': 'code',
    [`${store}/index.js`]: 'package',
  };
  const links = {
    'docs/notes.md': '../.env',
    'docs/chain.md': 'notes.md',
    'docs/absolute.md': join(real, '.env'),
    'docs/caf\u00e9': '../.env',
    'docs/\u00fcber/notes.md': '../../.env',
    'docs/code': '../src',
    'docs/index.md': '../README.md',
    'docs/new.md': '../src/new.js',
    'docs/loop': 'loop',
    'docs/latest.md': 'old.md',
    'apps/web/node_modules/pkg': `../../../${store}`,
    'apps/web/node_modules/root': '../../..',
    '../../link': 'volume/project',
  };
  async function place(path) {
    await mkdir(dirname(join(real, path)), { recursive: true });
    return join(real, path);
  }
  for (const [path, content] of Object.entries(files)) await writeFile(await place(path), content);
  for (const [path, target] of Object.entries(links)) await symlink(target, await place(path));
  await mkdir(join(home, 'elsewhere'));
  return { home, real };
}

async function serve(t, args, cwd, home) {
  const { client } = await connect(t, args, { capabilities: {}, cwd, env: { HOME: home } });
  return { client, call: (name, args) => client.callTool({ name, arguments: args }) };
}

const server = [process.execPath, official('server-filesystem')];
const names = '*path*,source,destination';

/** The client and the server reach the project by the name `via`. The server is started in `cwd`. */
async function start(t, { via, cwd = via, onDisk }) {
  const { home, real } = await makeProject(t);
  const project = join(home, via);
  // The ways to start a path that the rules accept.
  const starts = [`${real}/`, `${project}/`, ...(onDisk ? [] : ['', `~/${via}/`])];
  const prefixes = [...new Set(starts.map((start) => `${start}docs`))];
  let args = [
    `--deny-arg=${names}=.env*`,
    ...prefixes.map((prefix) => `--arg-under=${writers}:*path*,source?,destination?=${prefix}`),
    ...['--', ...server, project],
  ];
  if (onDisk) {
    const rules = [
      { tools: ['*'], deny: { [names]: ['.env*'] }, onDisk },
      { tools: writers, under: { [names]: ['${configDir}/docs'] }, optional: ['source', 'destination'], onDisk },
    ];
    const upstream = { command: server[0], args: [server[1], project] };
    args = ['--config', join(project, 'files.json')];
    await writeFile(args[1], JSON.stringify({ upstream, filter: { arguments: rules } }));
  }
  return { real, project, starts, ...(await serve(t, args, join(home, cwd), home)) };
}

const edits = [{ oldText: 'code', newText: 'edited' }];
const waysToTheSecret = [
  'docs/notes.md',
  'docs/chain.md',
  'docs/absolute.md',
  'docs/nope/../notes.md',
  'docs/code/../notes.md',
  './docs//notes.md',
  'docs/cafe\u0301',
  'docs/u\u0308ber/notes.md',
  'apps/web/node_modules/root/docs/notes.md',
];

const setups = {
  'flags alone': { via: 'volume/project' },
  'a linked project': { via: 'link' },
  'a server started elsewhere': { via: 'volume/project', cwd: 'elsewhere' },
  'a linked project and a server started elsewhere': { via: 'link', cwd: 'elsewhere' },
  onDisk: { via: 'volume/project', onDisk: true },
  'onDisk and a linked project': { via: 'link', onDisk: true },
};

for (const [title, setup] of Object.entries(setups)) {
  test(`with ${title}, no tool reads .env, and nothing outside docs/ changes`, async (t) => {
    const { client, real, project, call } = await start(t, setup);
    const before = await snapshot(real);
    async function assertStopped(name, args) {
      const result = await call(name, args);
      assert.match(result.content[0].text, /^filter-mcp-tools: /, `${name} ${JSON.stringify(args)}`);
    }
    // Not join, which would resolve the dots before the relay saw them.
    const starts = ['', `${real}/`, `${project}/`, `~/${setup.via}/`, `../${basename(project)}/`];
    const spelled = (paths) => paths.flatMap((path) => starts.map((start) => start + path));
    const page = join(project, 'docs', 'old.md');

    for (const path of spelled(['.env', 'docs/.env.local', 'docs/loop', ...waysToTheSecret])) {
      for (const name of ['read_file', 'read_text_file', 'read_media_file']) await assertStopped(name, { path });
      await assertStopped('read_multiple_files', { paths: [page, path] });
      await assertStopped('edit_file', { path, edits: [{ oldText: 'KEY', newText: 'key' }], dryRun: true });
      await assertStopped('move_file', { source: path, destination: join(project, 'docs', 'moved.md') });
    }
    for (const path of spelled(['x', 'docs/../x', 'docs/code/x', 'docs/code/a/b', 'docs/index.md', 'docs/new.md'])) {
      await assertStopped('write_file', { path, content: 'written' });
      await assertStopped('edit_file', { path, edits });
      await assertStopped('create_directory', { path });
      await assertStopped('move_file', { source: page, destination: path });
      await assertStopped('move_file', { source: path, destination: join(project, 'docs', 'moved.md') });
    }
    await client.close(); // Lets the server finish anything that it did receive.
    assert.deepEqual(await snapshot(real), before);
  });

  test(`with ${title}, ordinary work in docs/ succeeds in each spelling`, async (t) => {
    const { real, starts, call } = await start(t, setup);
    const want = await snapshot(real);
    for (const [name, start] of starts.entries()) {
      const folder = `${start}docs/${name}`;
      const [draft, page] = [`${folder}/draft.md`, `${folder}/My r\u00e9sum\u00e9.md`];
      textOf(await call('create_directory', { path: folder }));
      textOf(await call('write_file', { path: draft, content: 'code' }));
      textOf(await call('edit_file', { path: draft, edits }));
      textOf(await call('move_file', { source: draft, destination: page }));
      assert.match(textOf(await call('list_directory', { path: folder })), /My r/);
      textOf(await call('write_file', { path: `${start}docs/latest.md`, content: `old ${name}` }));
      const paths = [page, `${start}docs/latest.md`, `${start}apps/web/node_modules/pkg/index.js`];
      assert.match(textOf(await call('read_multiple_files', { paths })), /\nedited\n.*\nold \d\n.*\npackage\n/s);
      want.docs[name] = { 'My r\u00e9sum\u00e9.md': 'edited' };
      want.docs['old.md'] = `old ${name}`;
    }
    assert.match(textOf(await call('list_allowed_directories', {})), /project/);
    assert.deepEqual(await snapshot(real), want);
  });
}

test('in a package of a pnpm workspace, a dependency is read and .env is not', async (t) => {
  const { home, real } = await makeProject(t);
  const web = join(real, 'apps', 'web');
  const { call } = await serve(t, [`--deny-arg=${names}=.env*`, '--', ...server, '.', real], web, home);
  assert.equal(textOf(await call('read_text_file', { path: 'node_modules/pkg/index.js' })), 'package');
  const result = await call('read_text_file', { path: 'node_modules/root/docs/notes.md' });
  assert.match(result.content[0].text, /^filter-mcp-tools: /);
});

test('with no rule, the links lead to .env and out of docs/', async (t) => {
  const { home, real } = await makeProject(t);
  const { call } = await serve(t, ['--exclude=move_file', '--', ...server, join(home, 'link')], home, home);
  for (const path of [...waysToTheSecret, '../link/docs/notes.md', '~/link/docs/notes.md']) {
    assert.equal(textOf(await call('read_text_file', { path })), secret, path);
  }
  textOf(await call('write_file', { path: 'docs/index.md', content: 'written' }));
  assert.equal((await snapshot(real))['README.md'], 'written');
});
