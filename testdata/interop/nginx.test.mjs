// The SDK's client, through the relay and nginx, to single-threaded workers.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';

import { connect, here, names, outcomeOf, startHttpServer, tempFolder, textOf } from './helpers.mjs';
import { startNginx } from './nginx.mjs';

async function makeCertificate(t) {
  const folder = await tempFolder(t);
  const [key, cert] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=interop -addext subjectAltName=IP:127.0.0.1';
  const { code, stderr } = await outcomeOf('openssl', [...request.split(' '), '-keyout', key, '-out', cert]);
  assert.equal(code, 0, stderr);
  return { key, cert };
}

test('a long call over HTTP/2 finishes, though a list times out behind it and other workers are idle', async (t) => {
  const { key, cert } = await makeCertificate(t);
  const workers = await Promise.all([1, 2, 3].map(() => startHttpServer(t, [here('servers/worker.mjs')])));
  const origins = workers.map(({ origin }) => origin);
  const url = `${await startNginx(t, origins, { key, cert })}/mcp`;
  const args = ['--url', url, '--ca-file', cert, '--timeout', '2s', '--exclude', 'wipe'];
  const { client } = await connect(t, args, { mode: 'legacy' });
  const runs = () => workers.flatMap(({ stderr }) => stderr.items).filter((line) => line === 'busy').length;

  // The call lasts six timeouts, which leaves the relay time to take the connection for dead.
  const call = client.callTool({ name: 'work', arguments: { seconds: 12 } }).then(textOf, String);
  while (runs() === 0) assert.equal(await Promise.race([call, setTimeout(20, 'waiting')]), 'waiting');

  // The list goes to the busy worker, while a new connection would reach an idle worker.
  await assert.rejects(client.listTools(), /within 2s/);

  assert.equal(await call, 'finished');
  assert.equal(runs(), 1);
  assert.deepEqual(names((await client.listTools()).tools), ['work']);
});
