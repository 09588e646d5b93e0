// The filter that is put on each server of notes, and what a client must then see.
import assert from 'node:assert/strict';

import { assertRefused, names, textOf } from './helpers.mjs';

export const rules = ['--exclude-glob', 'wipe_*', '--allow-arg', 'folder=work,shared'];

const read = (client, folder) => client.callTool({ name: 'read_notes', arguments: { folder } });

export async function assertCallWorks(client) {
  assert.equal(textOf(await read(client, 'work')), 'notes in work');
}

export async function assertFiltered(client) {
  const { tools } = await client.listTools();
  assert.deepEqual(names(tools), ['read_notes']);
  assert.deepEqual(tools[0].inputSchema.properties.folder.enum, ['work', 'shared']);

  await assertRefused(client, 'wipe_notes', { folder: 'work' });
  const outside = await read(client, 'private');
  assert.equal(outside.isError, true);
  assert.match(outside.content[0].text, /^filter-mcp-tools: .*"folder"/);
}
