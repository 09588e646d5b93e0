// Argument rules on nested, reused and nullable schemas, as four real SDKs write and read them.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { AjvJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/ajv';

import { connect, here, textOf } from './helpers.mjs';
import { python, pythonEnv } from './python.mjs';

const servers = {
  'the TypeScript SDK with zod 3': [process.execPath, here('servers/nested.mjs'), 'zod3'],
  'the TypeScript SDK with zod 4': [process.execPath, here('servers/nested.mjs'), 'zod4'],
  FastMCP: [python, here('servers/python/nested.py'), 'fastmcp'],
  "the Python SDK's FastMCP": [python, here('servers/python/nested.py'), 'sdk'],
};

const rules = [
  ['--allow-arg', 'open_pull:base=main'],
  ['--allow-arg', 'add_events:*calendarId=work'],
  ['--deny-arg', 'add_events:events=secret'],
  ['--allow-arg', 'find:filter.tenant=t1'],
  ['--arg-like', 'send:to,cc?=*@acme.example'],
  ['--arg-range', 'refund:amount=1..5000'],
  ['--allow-arg', 'refund:currency?=EUR'],
].flat();

const event = { calendarId: 'work', title: 'Review' };
const [colleague, stranger] = ['a@acme.example', 'x@other.example'];

// head and sort share their schemas with base and filter, and no rule names them.
const allowed = [
  ['open_pull', { base: 'main', head: 'topic' }],
  ['add_events', { events: [event, event] }],
  ['add_events', { events: [event], reminder: event }],
  ['add_events', { events: [event], reminder: null }],
  ['find', { filter: { tenant: 't1' }, sort: { tenant: 'any' } }],
  ['find', { filter: { tenant: 't1' }, sort: null }],
  ['send', { to: [colleague] }],
  ['send', { to: [colleague], cc: [colleague] }],
  ['send', { to: [colleague], cc: [] }],
  ['send', { to: [colleague], cc: null }],
  ['refund', { amount: 5000, currency: 'EUR' }],
  ['refund', { amount: 1 }],
];

const forbidden = [
  ['open_pull', { base: 'release', head: 'topic' }],
  ['add_events', { events: [event, { ...event, calendarId: 'personal' }] }],
  ['add_events', { events: [{ title: 'The default calendar' }] }],
  ['add_events', { events: [event], reminder: { title: 'The default calendar' } }],
  ['add_events', { events: [event], reminder: { ...event, calendarId: 'personal' } }],
  ['add_events', { events: [{ ...event, title: 'A secret plan' }] }],
  ['find', { filter: { tenant: 't2' } }],
  ['send', { to: [colleague, stranger] }],
  ['send', { to: [colleague], cc: [stranger] }],
  ['refund', { amount: 5001 }],
  ['refund', { amount: 1, currency: 'USD' }],
];

// Each forbidden call again, for each list or object in it, with that one as JSON in a string.
const inStrings = forbidden.flatMap(([name, args]) =>
  Object.entries(args)
    .filter(([, value]) => typeof value === 'object')
    .flatMap(([key, value]) => ['', ' \n'].map((space) => [name, { ...args, [key]: space + JSON.stringify(value) }])),
);

async function start(t, flags, server) {
  const { client } = await connect(t, [...flags, '--', ...server], { env: await pythonEnv(t) });
  const call = ([name, args]) => client.callTool({ name, arguments: args });
  return { client, call, received: async () => JSON.parse(textOf(await call(['received', {}]))) };
}

for (const [title, server] of Object.entries(servers)) {
  test(`${title}: what the list describes runs, and no forbidden value reaches a handler`, async (t) => {
    const { client, call, received } = await start(t, rules, server);
    const { tools } = await client.listTools();
    for (const each of [...forbidden, ...inStrings, ['refund', { amount: '5001' }]]) {
      const result = await call(each);
      assert.match(result.content[0].text, /^filter-mcp-tools: /, JSON.stringify(each));
    }
    assert.deepEqual(await received(), []);

    for (const [name, args] of allowed) {
      const { inputSchema } = tools.find((tool) => tool.name === name);
      const { valid, errorMessage } = new AjvJsonSchemaValidator().getValidator(inputSchema)(args);
      assert.ok(valid, `${JSON.stringify(args)}: ${errorMessage} in ${JSON.stringify(inputSchema)}`);
      textOf(await call([name, args]));
    }
    assert.equal((await received()).length, allowed.length);

    const limits = { open_pull: /main/, add_events: /work/, find: /t1/, send: /\*@acme\.example/, refund: /5000/ };
    for (const [name, limit] of Object.entries(limits)) {
      assert.match(JSON.stringify(tools.find((tool) => tool.name === name)), limit);
    }
  });

  test(`${title}: without the rules, the forbidden calls run`, async (t) => {
    const { call, received } = await start(t, [], server);
    // Only the Python SDK parses a string where it expects a list or an object.
    const calls = server.includes('sdk') ? [...forbidden, ...inStrings] : forbidden;
    for (const each of calls) textOf(await call(each));
    assert.equal((await received()).length, calls.length);
  });
}
