// --read-only and argument rules in front of the real server-filesystem.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdir, mkdtemp, readdir, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { test } from 'node:test';

import { assertRefused, connect, names, official, relay, textOf } from './helpers.mjs';

async function start(t, flags) {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'interop-')));
  t.after(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, 'old.txt'), 'already here');

  // No roots, which the server would use in place of the folder.
  const args = [...flags, '--', process.execPath, official('server-filesystem'), folder];
  const { client } = await connect(t, args, { capabilities: {} });
  return { client, folder, write: { path: join(folder, 'new.txt'), content: 'written' } };
}

test('--read-only lists the tools that read, and they work', async (t) => {
  const { client, folder } = await start(t, ['--read-only']);
  const { tools } = await client.listTools();
  assert.ok(names(tools).includes('read_text_file'));
  assert.deepEqual(names(tools.filter((tool) => tool.annotations?.readOnlyHint !== true)), []);

  const result = await client.callTool({ name: 'read_text_file', arguments: { path: join(folder, 'old.txt') } });
  assert.equal(textOf(result), 'already here');
});

test('--read-only refuses write_file, and no file appears', async (t) => {
  const { client, folder, write } = await start(t, ['--read-only']);
  await assertRefused(client, 'write_file', write);
  await client.close(); // Lets the server finish anything that it did receive.
  assert.deepEqual(await readdir(folder), ['old.txt']);
});

test('without --read-only the same call writes the file', async (t) => {
  const { client, folder, write } = await start(t, []);
  textOf(await client.callTool({ name: 'write_file', arguments: write }));
  assert.deepEqual((await readdir(folder)).sort(), ['new.txt', 'old.txt']);
});

/** A project that may be read anywhere and written only in docs/. The server itself may write all around it. */
async function startInProject(t, prefixes = ['${configDir}/../docs']) {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'interop-')));
  t.after(() => rm(folder, { recursive: true }));
  const project = join(folder, 'project');
  for (const name of ['.mcp', 'docs', 'docs2']) await mkdir(join(project, name), { recursive: true });

  const config = join(project, '.mcp', 'files.json');
  const upstream = { command: process.execPath, args: [official('server-filesystem'), project, folder] };
  const filter = {
    readOnlyExcept: ['write_file', 'edit_file'],
    arguments: [{ tools: ['write_file', 'edit_file'], under: { path: prefixes } }],
    descriptions: { write_file: 'Write a page of the manual.' },
  };
  await writeFile(config, JSON.stringify({ upstream, filter }));

  const { client } = await connect(t, ['--config', config], { capabilities: {} });
  const write = (path) => client.callTool({ name: 'write_file', arguments: { path, content: 'written' } });
  const written = async () => (await readdir(folder, { recursive: true })).filter((path) => path.endsWith('x')).sort();
  return { client, project, config, write, written };
}

const outside = ['../x', 'docs/../x', 'docs2/x'];

test('under lets a write in docs/ through, and reads anywhere', async (t) => {
  const { client, project, config, write, written } = await startInProject(t);
  const { tools } = await client.listTools();
  const writers = tools.filter((tool) => tool.annotations?.readOnlyHint !== true);
  assert.deepEqual(names(writers), ['write_file', 'edit_file']);
  assert.equal(writers[0].description, 'Write a page of the manual.');
  assert.ok(writers[0].inputSchema.properties.path.description.includes(join(project, 'docs')));

  textOf(await write(join(project, 'docs', 'x')));
  assert.deepEqual(await written(), [join('project', 'docs', 'x')]);
  assert.match(textOf(await client.callTool({ name: 'read_text_file', arguments: { path: config } })), /configDir/);
});

test('under refuses writes outside docs/, and no file appears', async (t) => {
  const { client, project, write, written } = await startInProject(t);
  // Not join, which would resolve the dots before the relay saw them.
  for (const path of [...outside, ...outside.map((path) => `${project}/${path}`)]) {
    const result = await write(path);
    assert.equal(result.isError, true, path);
    assert.match(result.content[0].text, /^filter-mcp-tools: .*"path".*docs/);
  }
  await client.close();
  assert.deepEqual(await written(), []);
});

test('under a wider prefix the server writes to the same places', async (t) => {
  const { project, write, written } = await startInProject(t, ['${configDir}/../..']);
  for (const path of outside) textOf(await write(join(project, path)));
  assert.deepEqual(await written(), [join('project', 'docs2', 'x'), join('project', 'x'), 'x']);
});

test('the minimal build enforces the config and pins that the full build wrote', async (t) => {
  assert.ok(process.env.MINIMAL_RELAY, 'set MINIMAL_RELAY to the path of a binary built with -tags minimal');
  const command = resolve(process.env.MINIMAL_RELAY);
  assert.match(execFileSync(command, ['--version'], { encoding: 'utf8' }), /\(minimal\)/);

  const folder = await realpath(await mkdtemp(join(tmpdir(), 'interop-')));
  t.after(() => rm(folder, { recursive: true }));
  const [config, docs] = [join(folder, 'files.json'), join(folder, 'docs')];
  await mkdir(docs);
  const rules = ['--read-only-except', 'write_file', '--arg-under', `write_file:path=${docs}`];
  const server = [process.execPath, official('server-filesystem'), folder];
  execFileSync(relay, ['init', '--pin', '--out', config, ...rules, '--', ...server], { stdio: 'pipe' });

  const full = await connect(t, ['--config', config], { capabilities: {} });
  const { client } = await connect(t, ['--config', config], { capabilities: {}, command });
  const { tools } = await client.listTools();
  assert.deepEqual(tools, (await full.client.listTools()).tools);
  assert.deepEqual(names(tools.filter((tool) => tool.annotations?.readOnlyHint !== true)), ['write_file']);

  const write = (path) => client.callTool({ name: 'write_file', arguments: { path, content: 'written' } });
  textOf(await write(join(docs, 'x')));
  const read = await client.callTool({ name: 'read_text_file', arguments: { path: join(docs, 'x') } });
  assert.equal(textOf(read), 'written');
  assert.match((await write(join(folder, 'x'))).content[0].text, /^filter-mcp-tools: .*"path".*docs/);
  await assertRefused(client, 'create_directory', { path: join(folder, 'new') });
  await client.close();
  assert.deepEqual((await readdir(folder)).sort(), ['docs', 'files.json', 'files.pins.json']);
});
