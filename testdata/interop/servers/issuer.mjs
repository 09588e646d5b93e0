// oidc-provider, with its own login and consent pages. It reports each grant on stderr.
// Usage: node issuer.mjs TOKEN_SECONDS CLIENTS_AS_JSON
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';

import Provider from 'oidc-provider';

const server = createServer().listen(0, '127.0.0.1');
await once(server, 'listening');
const origin = `http://127.0.0.1:${server.address().port}`;

const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
const provider = new Provider(origin, {
  clients: JSON.parse(process.argv[3]),
  jwks: { keys: [privateKey.export({ format: 'jwk' })] },
  cookies: { keys: [randomUUID()] },
  scopes: ['openid', 'offline_access', 'notes'],
  pkce: { required: () => true },
  // A refresh token that is used twice then revokes the whole sign-in.
  rotateRefreshToken: true,
  ttl: { AccessToken: Number(process.argv[2]) },
  features: {
    registration: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: () => ({ scope: 'notes', accessTokenFormat: 'jwt' }),
    },
  },
});

provider.on('registration_create.success', () => console.error('event registered'));
provider.on('grant.success', (ctx) => console.error(`event ${ctx.oidc.params.grant_type}`));
provider.on('grant.error', (_ctx, error) => console.error(`event refused: ${error.error_detail ?? error.message}`));

server.on('request', provider.callback());
console.error(`listening on ${origin}`);
