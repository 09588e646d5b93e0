// Tools with nested, reused and nullable schemas, on stdio. With the argument zod3 it is the first
// SDK with zod 3, which writes a reused schema as a $ref to the property that has it first.
import { McpServer as FirstServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z as zod4 } from 'zod';
import { z as zod3 } from 'zod/v3';

import { say } from './serve.mjs';

const received = [];

function build(Server, z) {
  const server = new Server({ name: 'nested', version: '1.0.0' });
  const branch = z.string();
  const event = z.object({ calendarId: z.string().default('personal'), title: z.string() });
  const filter = z.object({ tenant: z.string() });
  const tools = {
    open_pull: { base: branch, head: branch },
    add_events: { events: z.array(event), reminder: event.nullable().optional() },
    find: { filter, sort: filter.nullable().optional() },
    send: { to: z.array(z.string()), cc: z.array(z.string()).nullable().optional() },
    refund: { amount: z.number().int(), currency: z.string().nullable().optional() },
  };
  for (const [name, shape] of Object.entries(tools)) {
    server.registerTool(name, { inputSchema: z.object(shape) }, (args) => {
      received.push(args);
      return say(name);
    });
  }
  server.registerTool('received', {}, () => say(JSON.stringify(received)));
  return server;
}

if (process.argv[2] === 'zod3') await build(FirstServer, zod3).connect(new StdioServerTransport());
else serveStdio(() => build(McpServer, zod4));
