// --read-only in front of the real server-filesystem.
import assert from 'node:assert/strict';
import { mkdtemp, readdir, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';

import { assertRefused, connect, names, official, textOf } from './helpers.mjs';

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
