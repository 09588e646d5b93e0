// The SDK's client, through the relay, to a 2026-07-28 server over stdio and HTTP.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import {
  answers,
  assertRefused,
  cancelOnceRunning,
  connect,
  here,
  names,
  progressOf,
  startHttpServer,
  textOf,
} from './helpers.mjs';

const server = here('servers/stateless.mjs');
const rules = ['--exclude-glob', 'hidden_*'];
const kept = ['echo', 'locate', 'count', 'hang', 'ask_roots', 'ask_model', 'ask_user', 'grow', 'touch'];
const noteUri = 'notes://today';

async function overStdio(t) {
  const session = await connect(t, [...rules, '--', process.execPath, server, 'stdio']);
  return { ...session, serverLog: session.stderr };
}

async function overHttp(t) {
  const { origin, stderr } = await startHttpServer(t, [server, 'http']);
  return { ...(await connect(t, [...rules, '--url', `${origin}/mcp`])), serverLog: stderr };
}

const call = async (client, name, args = {}) => textOf(await client.callTool({ name, arguments: args }));

for (const [transport, start] of Object.entries({ stdio: overStdio, HTTP: overHttp })) {
  describe(`2026-07-28 over ${transport}`, () => {
    test('client and server agree on the revision', async (t) => {
      const { client } = await start(t);
      assert.equal(client.getNegotiatedProtocolVersion(), '2026-07-28');
    });

    test('only kept tools are listed and callable', async (t) => {
      const { client } = await start(t);
      assert.deepEqual(names((await client.listTools()).tools), kept);
      assert.equal(await call(client, 'echo', { message: 'héllo' }), 'héllo');
      await assertRefused(client, 'hidden_wipe');
    });

    test('the rules hold for a client that never lists', async (t) => {
      const { client } = await start(t);
      await assertRefused(client, 'hidden_wipe');
      assert.equal(await call(client, 'echo', { message: 'hello' }), 'hello');
    });

    test('an x-mcp-header argument reaches the tool', async (t) => {
      const { client } = await start(t);
      const headers = { 'eu-west': 'eu-west', Zürich: `=?base64?${Buffer.from('Zürich').toString('base64')}?=` };
      for (const [region, header] of Object.entries(headers)) {
        const expected = transport === 'HTTP' ? { region, header } : { region };
        assert.deepEqual(JSON.parse(await call(client, 'locate', { region })), expected);
      }
    });

    test('prompts and completion', async (t) => {
      const { client } = await start(t);
      assert.deepEqual(names((await client.listPrompts()).prompts), ['visit']);

      const { messages } = await client.getPrompt({ name: 'visit', arguments: { city: 'Oslo' } });
      assert.equal(messages[0].content.text, 'Plan a day in Oslo.');

      const { completion } = await client.complete({
        ref: { type: 'ref/prompt', name: 'visit' },
        argument: { name: 'city', value: 'Li' },
      });
      assert.deepEqual(completion.values, ['Lima', 'Lisbon']);
    });

    test('resources and subscriptions', async (t) => {
      const { client, frames } = await start(t);
      assert.deepEqual(names((await client.listResources()).resources), ['today']);
      assert.equal((await client.readResource({ uri: noteUri })).contents[0].text, 'Water the plants.');

      const subscription = await client.listen({ resourceSubscriptions: [noteUri] });
      assert.deepEqual(subscription.honoredFilter, { resourceSubscriptions: [noteUri] });
      await call(client, 'touch');
      const update = await frames.waitFor(({ method }) => method === 'notifications/resources/updated');
      assert.equal(update.params.uri, noteUri);

      await subscription.close();
      assert.equal(await subscription.closed, 'local');
      assert.equal(await call(client, 'echo', { message: 'still here' }), 'still here');
    });

    test('tools that appear later are filtered too', async (t) => {
      const { client, frames } = await start(t);
      await client.listen({ toolsListChanged: true });
      await call(client, 'grow');
      await frames.waitFor(({ method }) => method === 'notifications/tools/list_changed');

      assert.equal(await call(client, 'late'), 'late');
      await assertRefused(client, 'hidden_late');
      assert.deepEqual(names((await client.listTools()).tools).sort(), [...kept, 'late'].sort());
    });

    test('progress arrives in order, before the result', async (t) => {
      assert.deepEqual(await progressOf(await start(t), { name: 'count', arguments: {} }), [1, 2, 3]);
    });

    test('a cancellation reaches the server, and the session goes on', async (t) => {
      const { client, serverLog } = await start(t);
      await cancelOnceRunning(client, { name: 'hang', arguments: {} });
      await serverLog.waitFor((line) => line.includes('cancelled hang'));
      assert.equal(await call(client, 'echo', { message: 'still here' }), 'still here');
    });

    const asking = { ask_roots: 'roots/list', ask_model: 'sampling/createMessage', ask_user: 'elicitation/create' };
    for (const [tool, method] of Object.entries(asking)) {
      test(`${method} takes a second round trip`, async (t) => {
        const { client, questions } = await start(t);
        assert.deepEqual(JSON.parse(await call(client, tool)), { answer: answers[method], state: `state of ${tool}` });
        assert.deepEqual(questions.items.map((question) => question.method), [method]);
      });
    }
  });
}
