// Starts the Python server so that it calls nobody, and writes only to a temporary folder.
import assert from 'node:assert/strict';
import { join } from 'node:path';

import { here, startHttpServer, tempFolder } from './helpers.mjs';

assert.ok(process.env.FASTMCP_PYTHON, 'set FASTMCP_PYTHON to the path of a Python that has fastmcp');
export const python = process.env.FASTMCP_PYTHON;
export const script = here('servers/python/notes.py');

export async function pythonEnv(t) {
  const home = await tempFolder(t);
  return {
    HOME: home,
    FASTMCP_HOME: home,
    FASTMCP_ENV_FILE: join(home, 'no.env'),
    FASTMCP_SHOW_SERVER_BANNER: 'false',
    FASTMCP_CHECK_FOR_UPDATES: 'off',
    OTEL_SDK_DISABLED: 'true',
    PYTHONDONTWRITEBYTECODE: '1',
  };
}

/** Serves one of the script's set-ups over HTTP, and returns its URL. */
export async function startPython(t, setup, options = {}) {
  const args = [script, setup, JSON.stringify(options)];
  const { origin } = await startHttpServer(t, args, { command: python, env: await pythonEnv(t) });
  return `${origin}/mcp`;
}
