// The README's commands adopt a .mcp.json that has a local server, and one behind oidc-provider.
import assert from 'node:assert/strict';
import { mkdir, readFile, realpath, symlink, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { test } from 'node:test';

import {
  assertRefused, connect, here, official, outcomeOf, relay, startHttpServer, tempFolder, textOf,
} from './helpers.mjs';
import { startIssuer } from './issuer.mjs';
import { assertCallWorks } from './notes.mjs';

/** A person with a home folder of their own, and so with no sign-in. */
async function newPerson(home, bin) {
  const browserLog = join(home, 'browser.log');
  await mkdir(home);
  await writeFile(browserLog, '');
  const PATH = [bin, dirname(process.execPath), process.env.PATH].join(delimiter);
  const env = { PATH, HOME: home, BROWSER: here('browser.mjs'), BROWSER_LOG: browserLog };
  const visits = async () => (await readFile(browserLog, 'utf8')).split('\n').filter(Boolean).length;

  async function run(cwd, script, code = 0) {
    const outcome = await outcomeOf('sh', ['-ec', script], { cwd, env, timeout: 60_000 });
    assert.equal(outcome.code, code, `${script}\n${outcome.stdout}${outcome.stderr}`);
    return outcome;
  }

  /** Runs a script that stops for want of a sign-in, then the command that it prints, then the script again. */
  async function runWithLogin(cwd, script) {
    const { stderr } = await run(cwd, script, 1);
    assert.equal(await visits(), 0);
    await run(cwd, stderr.match(/filter-mcp-tools login .*/)?.[0] ?? assert.fail(stderr));
    await run(cwd, script);
  }
  return { env, visits, run, runWithLogin };
}

test("the README's commands adopt a hosted server, and a clone signs in once", async (t) => {
  const readme = await readFile(here('../../README.md'), 'utf8');
  const commands = readme.match(/```sh\n(filter-mcp-tools list --from \.mcp\.json --all\n[^`]*)```/)[1];
  const check = commands.match(/^filter-mcp-tools check .*/m)[0];

  const scratch = await realpath(await tempFolder(t));
  const [bin, first, clone] = ['bin', 'first', 'clone'].map((name) => join(scratch, name));
  await Promise.all([mkdir(bin), mkdir(first)]);
  await symlink(relay, join(bin, 'filter-mcp-tools'));
  await symlink(official('server-filesystem'), join(bin, 'server-filesystem'));
  const issuer = await startIssuer(t);
  const { origin } = await startHttpServer(t, [here('servers/guarded.mjs'), issuer.origin]);
  const mcpServers = {
    files: { command: 'server-filesystem', args: ['.'] },
    notes: { type: 'http', url: `${origin}/mcp` },
  };
  await writeFile(join(first, '.mcp.json'), JSON.stringify({ mcpServers }));
  await writeFile(join(first, 'main.txt'), 'source');

  const author = await newPerson(join(scratch, 'author'), bin);
  await author.run(first, 'git init');
  await author.runWithLogin(first, commands);
  await author.run(first, 'git add . && git -c user.name=Test -c user.email=test@example.com commit -m Adopt');
  assert.equal(await author.visits(), 1);

  const colleague = await newPerson(join(scratch, 'colleague'), bin);
  await colleague.run(scratch, 'git clone first clone');
  await colleague.runWithLogin(clone, check);

  async function start(name) {
    const { command, args } = JSON.parse(await readFile(join(clone, '.mcp.json'), 'utf8')).mcpServers[name];
    assert.deepEqual([command, args[0]], ['filter-mcp-tools', 'proxy']);
    // No roots, which the filesystem server would use in place of its folder.
    return (await connect(t, args.slice(1), { env: colleague.env, cwd: clone, capabilities: {} })).client;
  }
  const files = await start('files');
  const read = { name: 'read_text_file', arguments: { path: join(clone, 'main.txt') } };
  assert.equal(textOf(await files.callTool(read)), 'source');
  await assertRefused(files, 'move_file');
  await assertCallWorks(await start('notes'));
  assert.equal(await colleague.visits(), 1);
});
