// Every client scenario that the official suite requires, through the relay.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { promisify } from 'node:util';

import { here, official, relay } from './helpers.mjs';

function conformance(args, env = {}) {
  const options = { cwd: here('.'), env: { ...process.env, RELAY: relay, ...env } };
  return promisify(execFile)(process.execPath, [official('conformance'), ...args], options);
}

async function required(revision) {
  const { stdout } = await conformance(['list', '--requirements', revision]);
  const [, section] = stdout.match(/^Client scenarios.*\n((?: {2}- .*\n)+)/m);
  return section.match(/(?<=- )\S+/g);
}

function passes(scenario, ...args) {
  test(scenario, async (t) => {
    const home = await mkdtemp(join(tmpdir(), 'conformance-'));
    t.after(() => rm(home, { recursive: true }));
    const { stderr } = await conformance(['client', '--command', 'node thin-client.mjs', '--scenario', scenario, ...args], {
      HOME: home,
      BROWSER: here('browser.mjs'),
    });
    assert.match(stderr, /^Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings$/m);
  });
}

for (const [revision, count] of [['2025-11-25', 18], ['2026-07-28', 32]]) {
  const scenarios = await required(revision);
  assert.equal(scenarios.length, count);
  describe(`required by ${revision}`, () => {
    for (const scenario of scenarios) passes(scenario, '--spec-version', revision);
  });
}

describe('not required', () => passes('auth/client-credentials-basic'));
