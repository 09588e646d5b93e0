// Streamable HTTP at /mcp and legacy SSE at /sse, with the faults that faulty.mjs can be given.
import { text } from 'node:stream/consumers';

import { serveOnLoopback } from './serve.mjs';

const eventStream = { 'Content-Type': 'text/event-stream' };
const event = (frame) => `data: ${JSON.stringify(frame)}\n\n`;
const pollAgain = 'id: a\nretry: 500\ndata:\n\n';

let session = 1;
let getStream;
let polled;
let hasForgotten = false;

function sendJson(response, status, frame) {
  return response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(frame));
}

function redirect(status) {
  return ({ request, response }) => request.url === '/sse' && response.writeHead(status, { Location: '/sse/' }).end();
}

// Each may answer a request in the server's place, and returns something true if it did.
const faults = {
  accepted({ response, isCall, frames }) {
    if (!isCall) return false;
    response.writeHead(202).end();
    setTimeout(() => getStream.write(event(frames[0])), 100);
    return true;
  },

  'null-id': ({ response, isCall, frames }) => isCall && response.writeHead(200, eventStream).end(event(frames[0])),

  cookie({ request, response }) {
    if (request.headers.cookie === 'node=b7') return false;
    if (request.headers['mcp-session-id']) return response.writeHead(404).end('no such session');
    response.setHeader('Set-Cookie', 'node=b7; Path=/');
    return false;
  },

  301: redirect(301),
  302: redirect(302),

  'not-found'({ request, response, message, isCall }) {
    if (isCall && !hasForgotten) {
      hasForgotten = true;
      session++;
    }
    const claimed = request.headers['mcp-session-id'];
    if (!claimed || claimed === String(session)) return false;
    return sendJson(response, 404, { jsonrpc: '2.0', id: message.id, error: { code: -32001, message: 'Not Found' } });
  },

  // Each poll repeats the id, as the SDK's client forgets it after a stream that has none.
  polling({ request, response, isCall, frames }) {
    if (isCall) {
      setTimeout(() => (polled = frames[0]), 3000);
      return response.writeHead(200, eventStream).end(pollAgain);
    }
    if (request.headers['last-event-id'] !== 'a') return false;
    return response.writeHead(200, eventStream).end(polled ? `id: b\n${event(polled)}` : pollAgain);
  },

  // Node announces 5 s and closes a little later. This meets the worst moment every time.
  idle({ request: { socket }, response }) {
    if (Date.now() - socket.idleSince >= 5000) return socket.destroy();
    response.on('finish', () => (socket.idleSince = Date.now()));
    return false;
  },

  'rate-limit': ({ response, isCall }) => isCall && response.writeHead(429, { 'Retry-After': '7' }).end('slow down'),
};

function serve({ request, response, message, frames }) {
  if (request.method === 'GET') {
    getStream = response.writeHead(200, eventStream);
    getStream.write(request.url.startsWith('/sse') ? 'event: endpoint\ndata: /messages\n\n' : ': open\n\n');
  } else if (request.url === '/messages' || frames.length === 0) {
    for (const frame of frames) getStream.write(event(frame));
    response.writeHead(202).end();
  } else {
    if (message.method === 'initialize') response.setHeader('Mcp-Session-Id', String(session));
    sendJson(response, 200, frames[0]);
  }
}

export function serveHttp(fault, answer) {
  serveOnLoopback(async (request, response) => {
    const message = JSON.parse((await text(request)) || '{}');
    const exchange = { request, response, message, isCall: message.method === 'tools/call', frames: answer(message) };
    if (!faults[fault]?.(exchange)) serve(exchange);
  });
}
