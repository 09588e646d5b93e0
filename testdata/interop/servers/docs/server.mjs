// A server with docs_* tools. With no argument it serves stdio. Given one, it serves HTTP and
// requires that argument as the Authorization header of every request.
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

import { say, serveOnLoopback } from '../serve.mjs';

function build() {
  const server = new McpServer({ name: 'docs', version: '1.0.0' });
  for (const name of ['docs_search', 'docs_delete', 'docs_read', 'docs_RemovePage', 'admin_docs_reset']) {
    server.registerTool(name, { description: 'Does nothing.' }, () => say(name));
  }
  return server;
}

const authorization = process.argv[2];
if (authorization) {
  const handle = toNodeHandler(createMcpHandler(build));
  serveOnLoopback((req, res) => {
    if (req.headers.authorization === authorization) handle(req, res);
    else res.writeHead(401).end();
  });
} else {
  serveStdio(build);
}
