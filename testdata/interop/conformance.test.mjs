// Every client scenario that the official suite requires, through the relay.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { describe, test } from 'node:test';
import { promisify } from 'node:util';

import { here, official, relay } from './helpers.mjs';

function conformance(...args) {
  return promisify(execFile)(process.execPath, [official('conformance'), ...args], { cwd: here('.'), env: { ...process.env, RELAY: relay } });
}

async function required(revision) {
  const { stdout } = await conformance('list', '--requirements', revision);
  const [, section] = stdout.match(/^Client scenarios.*\n((?: {2}- .*\n)+)/m);
  return section.match(/(?<=- )\S+/g).filter((scenario) => !scenario.startsWith('auth/'));
}

for (const [revision, count] of [['2025-11-25', 4], ['2026-07-28', 7]]) {
  const scenarios = await required(revision);
  assert.equal(scenarios.length, count);
  describe(`conformance with ${revision}`, () => {
    for (const scenario of scenarios) {
      test(scenario, async () => {
        const args = ['--command', 'node thin-client.mjs', '--scenario', scenario, '--spec-version', revision];
        const { stderr } = await conformance('client', ...args);
        assert.match(stderr, /^Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings$/m);
      });
    }
  });
}
