// A user who signs in to one server, with a token store of their own.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

import { connect, here, names, relay, tempFolder } from './helpers.mjs';
import { tokenSeconds } from './issuer.mjs';
import { assertCallWorks, assertFiltered, rules } from './notes.mjs';

/** Runs `login`, and returns what the user can do next. */
export async function login(t, url, { flags = [], env: secrets } = {}) {
  const home = await tempFolder(t);
  const browserLog = join(home, 'browser.log');
  await writeFile(browserLog, '');
  const env = { PATH: process.env.PATH, HOME: home, BROWSER: here('browser.mjs'), BROWSER_LOG: browserLog, ...secrets };
  const server = ['--url', url, ...flags];
  const filtered = [...server, '--oauth', ...rules];

  const visits = async () => (await readFile(browserLog, 'utf8')).split('\n').filter(Boolean);
  const run = (...args) =>
    promisify(execFile)(relay, args, { env, timeout: 30_000 }).catch(async (error) => {
      assert.fail(`${error.message}\nThe browser's log:\n${(await visits()).join('\n')}`);
    });

  await run('login', ...server);
  return {
    visits,
    list: async () => JSON.parse((await run('list', ...filtered, '--json')).stdout).tools,
    startRelay: async () => (await connect(t, filtered, { env })).client,
    async stored() {
      const file = (await readdir(home, { recursive: true })).find((path) => path.endsWith('.json'));
      return JSON.parse(await readFile(join(home, file), 'utf8')).signIns[0];
    },
  };
}

/** Waits until the server itself refuses a token, so that no test passes on one that still works. */
export async function outlive(url, { accessToken }) {
  const deadline = Date.now() + 3 * tokenSeconds * 1000;
  while (Date.now() < deadline) {
    const response = await fetch(url, { method: 'POST', headers: { Authorization: `Bearer ${accessToken}` } });
    await response.body?.cancel();
    if (response.status === 401) return;
    await sleep(250);
  }
  assert.fail('the token never expired');
}

/** Signs in, lists and calls, and calls again once the token has expired, with no second browser. */
export async function assertSignInLasts(t, url, options) {
  const user = await login(t, url, options);
  assert.deepEqual(names((await user.list()).filter((tool) => tool.kept)), ['read_notes']);

  const client = await user.startRelay();
  await assertFiltered(client);
  await assertCallWorks(client);

  const before = await user.stored();
  await outlive(url, before);
  await assertCallWorks(client);
  assert.notEqual((await user.stored()).refreshToken, before.refreshToken);
  assert.equal((await user.visits()).length, 1);
}
