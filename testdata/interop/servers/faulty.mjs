// A small server with one fault: `node faulty.mjs stdio|http FAULT`. It uses no SDK, which would
// correct the fault. The faults of HTTP itself are in faulty-http.mjs.
import { createInterface } from 'node:readline';

import { serveHttp } from './faulty-http.mjs';
import { say } from './serve.mjs';

const [transport, fault] = process.argv.slice(2);
const isStateless = fault === 'cancelled-listen';
let showsApps = false;

const result = (id, result) => ({ jsonrpc: '2.0', id, result });
const error = (id, code, message) => ({ jsonrpc: '2.0', id, error: { code, message } });
const notification = (method, params) => ({ jsonrpc: '2.0', method: `notifications/${method}`, params });

function tools() {
  if (fault === 'no-tools') return [];
  const names = ['echo', 'hidden_wipe', ...(showsApps ? ['show_chart'] : [])];
  return names.map((name) => ({ name, inputSchema: { type: 'object' } }));
}

function bodyFor({ method, params }) {
  const capabilities = { tools: { listChanged: true } };
  const serverInfo = { name: 'faulty', version: '1.0.0' };
  switch (method) {
    case 'server/discover':
      return isStateless ? { supportedVersions: ['2026-07-28'], capabilities, serverInfo } : undefined;
    case 'initialize':
      showsApps = fault === 'apps' && Boolean(params.capabilities.extensions?.['io.modelcontextprotocol/ui']);
      return { protocolVersion: params.protocolVersion, capabilities, serverInfo };
    case 'tools/list':
      return { tools: tools() };
    case 'tools/call':
      return say(`ran ${params.name}`);
    case 'ping':
      return {};
  }
}

/** The frames that answer one message. */
function answer(message) {
  const { id, method, params } = message;
  if (id === undefined || !method) return [];
  if (fault === 'integer-ids' && !Number.isSafeInteger(id)) return [error(id, -32600, 'the id must be an integer')];
  if (fault === 'null-id' && method === 'tools/call') return [error(null, -32000, 'no such repo')];
  if (method === 'subscriptions/listen') {
    const _meta = { 'io.modelcontextprotocol/subscriptionId': id };
    return [
      notification('subscriptions/acknowledged', { notifications: params.notifications, _meta }),
      notification('cancelled', { requestId: id, _meta }),
    ];
  }
  const body = bodyFor(message);
  if (!body) return [error(id, -32601, 'unknown method')];
  const stateless = isStateless ? { resultType: 'complete', ttlMs: 0, cacheScope: 'private' } : {};
  return [result(fault === 'text-ids' ? String(id) : id, { ...body, ...stateless })];
}

if (transport === 'http') {
  serveHttp(fault, answer);
} else {
  createInterface({ input: process.stdin }).on('line', (line) => {
    for (const frame of answer(JSON.parse(line))) console.log(JSON.stringify(frame));
  });
}
