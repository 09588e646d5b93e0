// The real server-memory offers its whole graph as a resource, which is a way round a rule on its tools.
import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';

import { connect, official, tempFolder } from './helpers.mjs';

const uri = 'memory://knowledge-graph';
const narrowed = ['--include', 'open_nodes', '--allow-arg', 'names=public'];

async function readGraph(t, rules) {
  const file = join(await tempFolder(t), 'memory.jsonl');
  await writeFile(file, JSON.stringify({ type: 'entity', name: 'private', entityType: 'note', observations: ['not for the model'] }));
  const { client } = await connect(t, [...rules, '--', process.execPath, official('server-memory')], { env: { MEMORY_FILE_PATH: file } });
  assert.ok((await client.listResources()).resources.some((resource) => resource.uri === uri));
  return (await client.readResource({ uri })).contents[0].text;
}

test('an argument rule closes the graph', async (t) => {
  await assert.rejects(readGraph(t, narrowed), { code: -32602, message: /--allow-resource/ });
});

test('--allow-resource opens it', async (t) => {
  assert.match(await readGraph(t, [...narrowed, '--allow-resource', uri]), /not for the model/);
});

test('rules on names alone leave it open', async (t) => {
  assert.match(await readGraph(t, ['--include', 'open_nodes']), /not for the model/);
});
