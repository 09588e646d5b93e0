// Notes how it was started, and then is another server. Usage: node watched.mjs NAME SERVER ARGS…
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

const [name, server] = process.argv.splice(2, 2);
const { argv, env } = process;
writeFileSync(join(env.HOME, `${name}.start`), JSON.stringify({ argv, cwd: process.cwd(), env }));
await import(server);
