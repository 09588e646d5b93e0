// onDisk in front of the real server-filesystem, judged by what is read and what changes on disk.
import assert from 'node:assert/strict';
import { mkdir, realpath, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';

import { connect, official, snapshot, tempFolder, textOf } from './helpers.mjs';

const secret = 'KEY=not-for-the-model';
const writers = ['write_file', 'edit_file', 'create_directory', 'move_file'];

/** A project whose docs/ has links that lead out of it. The client and the server reach it by the name `via`. */
async function start(t, { via, onDisk = true }) {
  const folder = await realpath(await tempFolder(t));
  const real = join(folder, 'project');
  for (const name of ['.mcp', 'docs', 'src']) await mkdir(join(real, name), { recursive: true });
  const files = { '.env': secret, 'docs/.env.local': secret, 'docs/old.md': 'old', 'src/main.js': 'code' };
  for (const [path, content] of Object.entries(files)) await writeFile(join(real, path), content);
  const links = { 'notes.md': '../.env', code: '../src', 'main.md': '../src/main.js', 'new.md': '../src/new.js' };
  for (const [name, target] of Object.entries(links)) await symlink(target, join(real, 'docs', name));
  await symlink('old.md', join(real, 'docs', 'latest.md'));
  await symlink('project', join(folder, 'link'));

  const project = join(folder, via);
  const names = '*path*,source,destination';
  const optional = ['source', 'destination'];
  const upstream = { command: process.execPath, args: [official('server-filesystem'), project] };
  const filter = {
    arguments: [
      { tools: ['*'], deny: { [names]: ['.env*'] }, onDisk },
      { tools: writers, under: { [names]: ['${configDir}/../docs'] }, optional, onDisk },
    ],
  };
  const config = join(project, '.mcp', 'files.json');
  await writeFile(config, JSON.stringify({ upstream, filter }));
  const { client } = await connect(t, ['--config', config], { capabilities: {} });
  return { client, real, project, call: (name, args) => client.callTool({ name, arguments: args }) };
}

const edits = [{ oldText: 'code', newText: 'edited' }];

for (const via of ['project', 'link']) {
  test(`in ${via}/, no tool reads .env, and nothing outside docs/ changes`, async (t) => {
    const { client, real, project, call } = await start(t, { via });
    const before = await snapshot(real);
    async function assertStopped(name, args) {
      const result = await call(name, args);
      assert.match(result.content[0].text, /^filter-mcp-tools: /, `${name} ${JSON.stringify(args)}`);
    }
    // Not join, which would resolve the dots before the relay saw them.
    const spelled = (paths) => paths.flatMap((path) => [path, `${real}/${path}`, `${project}/${path}`]);
    const page = join(project, 'docs', 'old.md');

    for (const path of spelled(['.env', 'docs/.env.local', 'docs/notes.md', 'docs/code/../docs/notes.md'])) {
      for (const name of ['read_file', 'read_text_file', 'read_media_file']) await assertStopped(name, { path });
      await assertStopped('read_multiple_files', { paths: [page, path] });
      await assertStopped('edit_file', { path, edits: [{ oldText: 'KEY', newText: 'key' }], dryRun: true });
      await assertStopped('move_file', { source: path, destination: join(project, 'docs', 'moved.md') });
    }
    for (const path of spelled(['x', 'docs/../x', 'docs/code/x', 'docs/code/a/b', 'docs/main.md', 'docs/new.md'])) {
      await assertStopped('write_file', { path, content: 'written' });
      await assertStopped('edit_file', { path, edits });
      await assertStopped('create_directory', { path });
      await assertStopped('move_file', { source: page, destination: path });
      await assertStopped('move_file', { source: path, destination: join(project, 'docs', 'moved.md') });
    }
    await client.close(); // Lets the server finish anything that it did receive.
    assert.deepEqual(await snapshot(real), before);
  });

  test(`in ${via}/, ordinary work in docs/ succeeds in either spelling`, async (t) => {
    const { real, project, call } = await start(t, { via });
    const want = await snapshot(real);
    for (const [name, top] of Object.entries({ a: real, b: project })) {
      const folder = join(top, 'docs', name);
      const [draft, page] = [join(folder, 'draft.md'), join(folder, 'My page.md')];
      textOf(await call('create_directory', { path: folder }));
      textOf(await call('write_file', { path: draft, content: 'code' }));
      textOf(await call('edit_file', { path: draft, edits }));
      textOf(await call('move_file', { source: draft, destination: page }));
      assert.match(textOf(await call('list_directory', { path: folder })), /My page\.md/);
      const paths = [page, join(top, 'docs', 'latest.md'), join(top, 'src', 'main.js')];
      assert.match(textOf(await call('read_multiple_files', { paths })), /\nedited\n.*\nold\n.*\ncode\n/s);
      want.docs[name] = { 'My page.md': 'edited' };
    }
    assert.match(textOf(await call('list_allowed_directories', {})), /project/);
    assert.deepEqual(await snapshot(real), want);
  });
}

test('without onDisk, the links lead to .env and out of docs/', async (t) => {
  const { real, call } = await start(t, { via: 'project', onDisk: false });
  assert.equal(textOf(await call('read_text_file', { path: join(real, 'docs', 'notes.md') })), secret);
  textOf(await call('write_file', { path: join(real, 'docs', 'code', 'x'), content: 'written' }));
  assert.equal((await snapshot(real)).src.x, 'written');
});
