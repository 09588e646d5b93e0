"""The storage behind the Python SDK's authorization server. The SDK does the protocol and its checks.

FastMCP's in-memory provider will not do: it drops a refresh token when its access token expires.
"""

import secrets
import time

from fastmcp.server.auth import AccessToken, OAuthProvider
from mcp.server.auth.provider import AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken


class Grants(OAuthProvider):
    def __init__(self, token_seconds, clients, **settings):
        super().__init__(**settings)
        self.token_seconds = token_seconds
        self.clients = {client["client_id"]: OAuthClientInformationFull(**client) for client in clients}
        self.codes, self.access_tokens, self.refresh_tokens = {}, {}, {}

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def authorize(self, client, params):
        code = secrets.token_urlsafe()
        self.codes[code] = AuthorizationCode(
            code=code,
            client_id=client.client_id,
            scopes=params.scopes or [],
            expires_at=time.time() + 60,
            **params.model_dump(exclude={"state", "scopes"}),
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh_tokens.pop(refresh_token, None)

    async def load_access_token(self, token):
        return self.access_tokens.get(token)

    async def exchange_authorization_code(self, client, authorization_code):
        return self.issue(client, authorization_code.scopes)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        return self.issue(client, scopes)

    def issue(self, client, scopes):
        access, refresh = secrets.token_urlsafe(), secrets.token_urlsafe()
        grant = {"client_id": client.client_id, "scopes": scopes}
        expires_at = int(time.time()) + self.token_seconds
        self.access_tokens[access] = AccessToken(token=access, expires_at=expires_at, **grant)
        self.refresh_tokens[refresh] = RefreshToken(token=refresh, **grant)
        return OAuthToken(
            access_token=access, refresh_token=refresh, expires_in=self.token_seconds, scope=" ".join(scopes)
        )
