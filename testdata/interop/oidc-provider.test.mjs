// Signing in at oidc-provider, which here demands PKCE and rotates every refresh token.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { here, startHttpServer } from './helpers.mjs';
import { givenClient, startIssuer } from './issuer.mjs';
import { assertCallWorks } from './notes.mjs';
import { assertSignInLasts, login, outlive } from './sign-in.mjs';

async function start(t, clients) {
  const issuer = await startIssuer(t, clients);
  const { origin } = await startHttpServer(t, [here('servers/guarded.mjs'), issuer.origin]);
  return { url: `${origin}/mcp`, events: issuer.events };
}

const isRefresh = (event) => event === 'refresh_token';
const besidesRefreshes = (events) => events.filter((event) => !isRefresh(event));

// These mostly wait for tokens to expire, so they can overlap.
describe('oidc-provider', { concurrency: 2 }, () => {
  test('a client that registers itself', async (t) => {
    const { url, events } = await start(t);
    await assertSignInLasts(t, url);
    assert.deepEqual(besidesRefreshes(events()), ['registered', 'authorization_code']);
  });

  for (const method of ['none', 'client_secret_basic', 'client_secret_post']) {
    test(`a given client with ${method}`, async (t) => {
      const given = await givenClient(method);
      const { url, events } = await start(t, [given.client]);
      await assertSignInLasts(t, url, given);
      assert.deepEqual(besidesRefreshes(events()), ['authorization_code']);
    });
  }

  test('four relays share one sign-in, and one of them refreshes it', async (t) => {
    const { url, events } = await start(t);
    const user = await login(t, url);
    const clients = await Promise.all(Array.from({ length: 4 }, user.startRelay));
    await Promise.all(clients.map(assertCallWorks));

    // A second round fails if the first stored a spent refresh token.
    for (const round of [1, 2]) {
      await outlive(url, await user.stored());
      const before = events().length;
      await Promise.all(clients.map(assertCallWorks));
      assert.deepEqual(events().slice(before), ['refresh_token'], `round ${round}`);
    }
    assert.deepEqual(besidesRefreshes(events()), ['registered', 'authorization_code']);
    assert.equal((await user.visits()).length, 1);
  });
});
