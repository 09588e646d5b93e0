// Starts nginx on loopback, with every file of its own in a temporary folder.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';

import { outcomeOf, tempFolder } from './helpers.mjs';

assert.ok(process.env.NGINX, 'set NGINX to the path of an nginx that has the stream module');
const nginx = process.env.NGINX;

/** The directive that loads the stream module, or nothing if that is built in. */
async function loadStreamModule() {
  const { stderr: build } = await outcomeOf(nginx, ['-V']);
  if (!build.includes('--with-stream=dynamic')) return '';
  const option = (name) => build.match(new RegExp(`--${name}=(\\S+)`))?.[1];
  const folder = resolve(option('prefix') ?? '/usr/local/nginx', option('modules-path') ?? 'modules');
  return `load_module "${folder}/ngx_stream_module.so";`;
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/**
 * Hands each TLS connection to the next of the origins, and returns its own origin. It balances connections
 * and not requests, because an nginx that proxied requests would answer HTTP/2's PING frames itself.
 */
export async function startNginx(t, origins) {
  const folder = await tempFolder(t);
  // As root, nginx looks up the group "nobody", which Debian lacks.
  const user = process.getuid() === 0 ? 'user root root;' : '';
  const port = await freePort();
  await writeFile(
    join(folder, 'nginx.conf'),
    `${await loadStreamModule()}
    ${user}
    daemon off;
    master_process off;
    pid nginx.pid;
    error_log stderr notice;
    events {}
    stream {
      upstream workers { ${origins.map((origin) => `server ${new URL(origin).host};`).join(' ')} }
      server {
        listen 127.0.0.1:${port};
        proxy_pass workers;
      }
    }`,
  );

  const args = ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'];
  // nginx would read the variable NGINX as a list of inherited sockets.
  const child = spawn(nginx, args, { env: { ...process.env, NGINX: undefined }, stdio: ['ignore', 'ignore', 'pipe'] });
  t.after(() => child.kill('SIGKILL'));
  await new Promise((listening, failed) => {
    const log = [];
    child.on('error', failed).on('close', () => failed(new Error(`nginx exited:\n${log.join('\n')}`)));
    // nginx names its event method once its sockets are open.
    createInterface({ input: child.stderr }).on('line', (line) => {
      log.push(line);
      if (line.includes('event method')) listening();
    });
  });
  return `https://127.0.0.1:${port}`;
}
