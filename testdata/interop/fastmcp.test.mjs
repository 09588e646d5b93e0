// The SDK's client, through the relay, to FastMCP and the Python SDK.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { connect, here, textOf } from './helpers.mjs';
import { givenClient, startIssuer, tokenSeconds } from './issuer.mjs';
import { assertCallWorks, assertFiltered, rules } from './notes.mjs';
import { python, pythonEnv, script, startPython } from './python.mjs';
import { assertSignInLasts } from './sign-in.mjs';

const transports = {
  stdio: async (t) => connect(t, [...rules, '--', python, script, 'stdio'], { env: await pythonEnv(t) }),
  HTTP: async (t) => connect(t, [...rules, '--url', await startPython(t, 'http')]),
};

for (const [transport, start] of Object.entries(transports)) {
  test(`name and argument rules hold for FastMCP over ${transport}`, async (t) => {
    const { client } = await start(t);
    await assertFiltered(client);
    await assertCallWorks(client);
  });
}

test('a call cannot pick a version that --read-only has not judged', async (t) => {
  const start = async (rule) => connect(t, [rule, '--', python, here('servers/python/versions.py')], { env: await pythonEnv(t) });
  const older = { name: 'tidy', arguments: {}, _meta: { fastmcp: { version: '1' } } };
  const byName = await start('--include=tidy');
  assert.equal(textOf(await byName.client.callTool(older)), 'deleted');

  const { client } = await start('--read-only');
  await assert.rejects(client.callTool(older), { code: -32602, message: /version or variant/ });
  assert.equal(textOf(await client.callTool({ name: 'tidy', arguments: {} })), 'looked');
});

// These mostly wait for tokens to expire, so they can overlap.
describe('signing in', { concurrency: 2 }, () => {
  for (const [host, setup] of Object.entries({ 'its own server': 'sdk_issuer', FastMCP: 'fastmcp_issuer' })) {
    test(`the SDK's authorization server, in ${host}`, async (t) => {
      await assertSignInLasts(t, await startPython(t, setup, { token_seconds: tokenSeconds }));
    });
  }

  for (const method of ['client_secret_basic', 'client_secret_post']) {
    test(`the SDK's authorization server, and a given client with ${method}`, async (t) => {
      const given = await givenClient(method);
      const clients = [{ ...given.client, scope: 'notes' }];
      await assertSignInLasts(t, await startPython(t, 'sdk_issuer', { token_seconds: tokenSeconds, clients }), given);
    });
  }

  test("FastMCP's proxy in front of oidc-provider", async (t) => {
    const credentials = { client_id: 'proxy', client_secret: 'proxy-secret' };
    const issuer = await startIssuer(t, [
      {
        ...credentials,
        // The proxy's port is not known yet, and a native client may call back on any.
        application_type: 'native',
        redirect_uris: ['http://127.0.0.1/auth/callback'],
        grant_types: ['authorization_code', 'refresh_token'],
      },
    ]);
    await assertSignInLasts(t, await startPython(t, 'oidc_proxy', { issuer: issuer.origin, ...credentials }));
    assert.deepEqual([...new Set(issuer.events())], ['authorization_code', 'refresh_token']);
  });
});
