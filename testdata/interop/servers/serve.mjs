import { createServer } from 'node:http';

/** Serves on a free loopback port, and announces it on stderr. */
export function serveOnLoopback(listener) {
  const server = createServer(listener).listen(0, '127.0.0.1', () => {
    console.error(`listening on http://127.0.0.1:${server.address().port}`);
  });
}

export const say = (text) => ({ content: [{ type: 'text', text }] });
