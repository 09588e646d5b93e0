// A server that takes only an issuer's live tokens for this very URL. Usage: node guarded.mjs ISSUER
import { createPublicKey, verify } from 'node:crypto';

import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';

import { say, serveOnLoopback } from './serve.mjs';

const issuer = process.argv[2];
const metadataPath = '/.well-known/oauth-protected-resource/mcp';

const { keys } = await (await fetch(`${issuer}/jwks`)).json();
const key = createPublicKey({ key: keys[0], format: 'jwk' });

function accepts(authorization, resource) {
  const [, head, body, signature] = authorization?.match(/^Bearer (.+)\.(.+)\.(.+)$/) ?? [];
  if (!head || !verify('sha256', Buffer.from(`${head}.${body}`), key, Buffer.from(signature, 'base64url'))) return false;
  const { iss, aud, exp, scope } = JSON.parse(Buffer.from(body, 'base64url'));
  return iss === issuer && aud === resource && scope === 'notes' && Date.now() < exp * 1000;
}

function build() {
  const server = new McpServer({ name: 'guarded', version: '1.0.0' });
  const inputSchema = z.object({ folder: z.string() });
  server.registerTool('read_notes', { inputSchema }, ({ folder }) => say(`notes in ${folder}`));
  server.registerTool('wipe_notes', { inputSchema }, ({ folder }) => say(`wiped ${folder}`));
  return server;
}

const serveMcp = toNodeHandler(createMcpHandler(build));

serveOnLoopback((request, response) => {
  const origin = `http://127.0.0.1:${request.socket.localPort}`;
  const resource = `${origin}/mcp`;
  if (request.url === metadataPath) {
    response.setHeader('Content-Type', 'application/json');
    response.end(JSON.stringify({ resource, authorization_servers: [issuer], scopes_supported: ['notes'] }));
  } else if (accepts(request.headers.authorization, resource)) {
    serveMcp(request, response);
  } else {
    response.writeHead(401, { 'WWW-Authenticate': `Bearer resource_metadata="${origin}${metadataPath}"` }).end();
  }
});
