"""One small server in several set-ups. Usage: python notes.py SETUP [OPTIONS_AS_JSON]"""

import json
import socket
import sys

import uvicorn
from fastmcp import FastMCP
from fastmcp.server.auth.oidc_proxy import OIDCProxy
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.fastmcp import FastMCP as SdkServer

from grants import Grants

SCOPES = ["notes"]
REGISTRATION = ClientRegistrationOptions(enabled=True, valid_scopes=SCOPES, default_scopes=SCOPES)


def with_tools(server):
    @server.tool()
    def read_notes(folder: str) -> str:
        return f"notes in {folder}"

    @server.tool()
    def wipe_notes(folder: str) -> str:
        return f"wiped {folder}"

    return server


def http(_origin, auth=None):
    return with_tools(FastMCP("notes", auth=auth)).http_app()


def fastmcp_issuer(origin, token_seconds, clients=()):
    grants = Grants(
        token_seconds, clients, base_url=origin, required_scopes=SCOPES, client_registration_options=REGISTRATION
    )
    return http(origin, grants)


def sdk_issuer(origin, token_seconds, clients=()):
    settings = AuthSettings(
        issuer_url=origin,
        resource_server_url=f"{origin}/mcp",
        required_scopes=SCOPES,
        client_registration_options=REGISTRATION,
    )
    grants = Grants(token_seconds, clients, base_url=origin)
    return with_tools(SdkServer("notes", auth=settings, auth_server_provider=grants)).streamable_http_app()


def oidc_proxy(origin, issuer, client_id, client_secret):
    proxy = OIDCProxy(
        config_url=f"{issuer}/.well-known/openid-configuration",
        client_id=client_id,
        client_secret=client_secret,
        base_url=origin,
        required_scopes=SCOPES,
        # Without these an OpenID provider gives the proxy no refresh token to pass on.
        extra_authorize_params={"scope": "notes offline_access", "prompt": "consent"},
    )
    return http(origin, proxy)


def serve(build, options):
    # The port comes first, since a server's metadata names its own origin.
    listener = socket.create_server(("127.0.0.1", 0))
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    app = build(origin, **options)
    print(f"listening on {origin}", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run(sockets=[listener])


if sys.argv[1] == "stdio":
    with_tools(FastMCP("notes")).run()
else:
    setups = {build.__name__: build for build in (http, fastmcp_issuer, sdk_issuer, oidc_proxy)}
    serve(setups[sys.argv[1]], json.loads(sys.argv[2]))
