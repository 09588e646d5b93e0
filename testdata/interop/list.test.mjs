// The list command, in the spellings that the npm tool of the same name documents.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { promisify } from 'node:util';

import { here, names, relay, startHttpServer } from './helpers.mjs';

const token = 'Bearer open-sesame';

/** Runs a command line as a user would type it. It rejects unless the exit code is 0. */
function run(line, env) {
  const script = line.replace(/^filter-mcp-tools/, '"$RELAY"');
  const options = { cwd: here('servers/docs'), env: { ...process.env, RELAY: relay, ...env } };
  return promisify(execFile)('sh', ['-c', script], options);
}

async function listOverHttp(t, authorization) {
  const { origin } = await startHttpServer(t, [here('servers/docs/server.mjs'), token]);
  return run(
    `filter-mcp-tools list --url ${origin}/mcp --header-env Authorization=AUTH --include-glob 'docs_*' --exclude-regex '/delete|remove/i' --show removed`,
    { AUTH: authorization },
  );
}

test('list over HTTP sends the header and shows the removed tools', async (t) => {
  const { stdout, stderr } = await listOverHttp(t, token);
  const shown = new Set(stdout.match(/\w*docs_\w+/g));
  assert.deepEqual([...shown], ['docs_delete', 'docs_RemovePage', 'admin_docs_reset']);
  assert.match(stdout, /2 of 5 tools kept/);
  assert.doesNotMatch(stdout + stderr, /open-sesame/);
});

test('list over HTTP exits 1 when the server refuses the header', async (t) => {
  await assert.rejects(listOverHttp(t, 'Bearer wrong-token'), { code: 1, stdout: '', stderr: /401/ });
});

test('list over stdio prints JSON', async () => {
  const { stdout } = await run(
    "filter-mcp-tools list --transport stdio --stdio-command node --stdio-arg ./server.mjs --include-regex '/^docs_/' --json",
  );
  const { server, summary, rules, tools } = JSON.parse(stdout);
  assert.deepEqual(server, { name: 'docs', version: '1.0.0', protocolVersion: '2026-07-28' });
  assert.deepEqual([summary.total, summary.kept, summary.removed], [5, 4, 1]);
  assert.deepEqual(rules, [{ rule: 'includeRegex:/^docs_/', matches: 4 }]);
  assert.deepEqual(names(tools.filter((tool) => tool.kept)), ['docs_search', 'docs_delete', 'docs_read', 'docs_RemovePage']);
  assert.deepEqual(names(tools.filter((tool) => !tool.kept)), ['admin_docs_reset']);
});
