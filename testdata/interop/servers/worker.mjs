// A single-threaded MCP server on HTTP/1.1. While `work` runs it reads nothing.
import { writeSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'worker', version: '1.0.0' },
  }),
  ping: () => ({}),
  'tools/list': () => ({ tools: ['work', 'wipe'].map((name) => ({ name, inputSchema: { type: 'object' } })) }),
  'tools/call': ({ arguments: { seconds } }) => {
    writeSync(2, 'busy\n');
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, seconds * 1000);
    return { content: [{ type: 'text', text: 'finished' }] };
  },
};

const server = createServer(async (request, response) => {
  if (request.method !== 'POST') return response.writeHead(405).end();
  const { id, method, params } = await json(request).catch(() => ({})); // The relay may have given up the request.
  if (id === undefined) return response.writeHead(202).end();
  response.writeHead(200, { 'content-type': 'application/json' });
  response.end(JSON.stringify({ jsonrpc: '2.0', id, result: results[method](params) }));
});
server.listen(0, '127.0.0.1', () => console.error(`listening on http://127.0.0.1:${server.address().port}`));
