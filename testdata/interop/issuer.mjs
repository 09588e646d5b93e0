// Starts oidc-provider, and describes the clients that an operator would register by hand.
import { freePort, here, startHttpServer } from './helpers.mjs';

// Long enough for a few calls on a busy machine, and short enough to wait out.
export const tokenSeconds = 5;

/** Returns the issuer's origin, and a way to read what it has granted and refused so far. */
export async function startIssuer(t, clients = []) {
  const args = [here('servers/issuer.mjs'), String(tokenSeconds), JSON.stringify(clients)];
  const { origin, stderr } = await startHttpServer(t, args);
  return { origin, events: () => stderr.items.flatMap((line) => line.match(/^event (.*)/)?.[1] ?? []) };
}

/** A client with one fixed redirect URI, and the flags and variables with which the relay uses it. */
export async function givenClient(method) {
  const port = await freePort();
  const client = {
    client_id: 'given',
    token_endpoint_auth_method: method,
    grant_types: ['authorization_code', 'refresh_token'],
    redirect_uris: [`http://127.0.0.1:${port}/callback`],
  };
  const flags = ['--oauth-client-id', client.client_id, '--oauth-port', String(port)];
  if (method === 'none') return { client, flags };

  const secret = 'a secret+with/signs:%';
  return {
    client: { ...client, client_secret: secret },
    flags: [...flags, '--oauth-client-secret-env', 'CLIENT_SECRET'],
    env: { CLIENT_SECRET: secret },
  };
}
