// Pins on a FastMCP server that lists `required` in another order after a restart.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';

import { connect, here, names, outcomeOf, relay, tempFolder, textOf } from './helpers.mjs';
import { python, pythonEnv } from './python.mjs';

test('pins hold across four values of PYTHONHASHSEED', async (t) => {
  const args = ['--pins', join(await tempFolder(t), 'pins.json'), '--', python, here('servers/python/transformed.py')];
  const withSeed = async (seed) => ({ env: { ...(await pythonEnv(t)), PYTHONHASHSEED: seed } });
  const pinned = await outcomeOf(relay, ['pin', ...args], await withSeed('1'));
  assert.equal(pinned.code, 0, pinned.stderr);

  const mail = { sender: 'a', recipient: 'b', subject: 'c', body: 'd' };
  const orders = new Set();
  for (const seed of ['1', '2', '3', '4']) {
    const checked = await outcomeOf(relay, ['pin', '--check', ...args], await withSeed(seed));
    assert.equal(checked.code, 0, `seed ${seed}: ${checked.stdout}${checked.stderr}`);

    const { client } = await connect(t, args, await withSeed(seed));
    const { tools } = await client.listTools();
    assert.deepEqual(names(tools), ['send_mail'], `seed ${seed}`);
    assert.equal(textOf(await client.callTool({ name: 'send_mail', arguments: mail })), 'sent to b');
    orders.add(tools[0].inputSchema.required.join());
    await client.close();
  }
  assert.ok(orders.size > 1, `the server always listed ${[...orders]}, so the pins were not put to the test`);
});
