// Starts nginx on loopback, with every file of its own in a temporary folder.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

import { freePort, tempFolder } from './helpers.mjs';

assert.ok(process.env.NGINX, 'set NGINX to the path of an nginx that has the ssl and v2 modules');
const nginx = process.env.NGINX;

/** Serves HTTP/2 over TLS, keeps each connection's requests on one of the origins, and returns its own origin. */
export async function startNginx(t, origins, { key, cert }) {
  const folder = await tempFolder(t);
  // As root, nginx looks up the group "nobody", which Debian lacks.
  const user = process.getuid() === 0 ? 'user root root;' : '';
  const port = await freePort();
  await writeFile(
    join(folder, 'nginx.conf'),
    `${user}
    daemon off;
    master_process off;
    pid nginx.pid;
    error_log stderr notice;
    events {}
    http {
      access_log off;
      ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`).join(' ')}
      upstream workers {
        hash $connection;
        ${origins.map((origin) => `server ${new URL(origin).host};`).join(' ')}
      }
      server {
        listen 127.0.0.1:${port} ssl;
        http2 on;
        ssl_certificate "${cert}";
        ssl_certificate_key "${key}";
        location / { proxy_pass http://workers; }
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
