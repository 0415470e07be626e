"""Whom the server answers: pages of its own host, and only those with the token if it has one."""

from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import streamlit as st
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from rollout_core.errors import UsageError
from rollout_core.launch.login import VARIABLE, Login
from rollout_core.launch.options import is_loopback
from rollout_core.ui.server import launch, login, on_loopback

_HOW_TO_GET_IN = (
    "This Rollout Lens needs a token. Open the link that it printed when it started, "
    f"or add ?token= and the value of {VARIABLE} to this address.\n"
)
_COOKIE_SECONDS = 30 * 24 * 3600


class _TokenOnly:
    """Exchanges `?token=` for a cookie, so that links copied from the address bar hold no token."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        wanted = None if scope["type"] == "lifespan" else login()
        if wanted is None:
            await self._app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        tokens = request.query_params.getlist("token")
        has_cookie = wanted.accepts_cookie(request.cookies.get(_cookie_name(), ""))
        if not (any(map(wanted.accepts_token, tokens)) or has_cookie):
            await _refuse(PlainTextResponse(_HOW_TO_GET_IN, 403 if tokens else 401), scope, receive, send)
        elif tokens and scope.get("method") in ("GET", "HEAD"):
            await _exchange(request, wanted)(scope, receive, send)
        else:
            await self._app(scope, receive, send)


def _cookie_name() -> str:
    return f"rollout_lens_{st.get_option('server.port')}"


def _exchange(request: HTTPConnection, wanted: Login) -> RedirectResponse:
    pairs = parse_qsl(request.scope["query_string"].decode("latin-1"), keep_blank_values=True)
    query = urlencode([(name, value) for name, value in pairs if name != "token"])
    # A relative address cannot lead to another site, and stays beneath a proxy's prefix.
    page = "./" + quote(request.scope["path"].rpartition("/")[2])
    response = RedirectResponse(f"{page}?{query}" if query else page, 303, {"Cache-Control": "no-store"})
    secure = request.headers.get("x-forwarded-proto", request.scope["scheme"]) == "https"
    response.set_cookie(_cookie_name(), wanted.cookie, _COOKIE_SECONDS, httponly=True, secure=secure)
    return response


async def _refuse(response: PlainTextResponse, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "http" or "websocket.http.response" in scope.get("extensions", {}):
        await response(scope, receive, send)
    else:
        await send({"type": "websocket.close", "code": 1008})


class _OwnHostOnly:
    """Refuses requests that a web page elsewhere could make through the user's browser.

    A foreign Host on loopback is DNS rebinding. A foreign Origin is refused here too, because Streamlit
    would ask an outside service for this machine's address before refusing it.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _admit(scope):
            await self._app(scope, receive, send)
        else:
            refusal = (
                "This host name is not served. Behind a proxy, start Rollout Lens with --allow-host NAME."
            )
            await _refuse(PlainTextResponse(refusal, 403), scope, receive, send)


def _admit(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    host, origin = headers.get("host", ""), headers.get("origin")
    try:
        allowed = {_host_name(name) for name in launch().allowed_hosts} - {None}
    except UsageError:
        allowed = set()
    if on_loopback() and not is_loopback(_host_name(host)) and _host_name(host) not in allowed:
        return False
    if origin is None or origin.partition("://")[2] == host:
        return True
    if _host_name(origin) not in allowed:
        return False
    # A proxy that rewrites Host leaves its own name in Origin, which Streamlit would go on to look up.
    scope["headers"] = [(name, value) for name, value in scope["headers"] if name != b"origin"]
    return True


def _host_name(address: str) -> str | None:
    try:
        return urlsplit(address if "://" in address else f"//{address}").hostname
    except ValueError:
        return None


MIDDLEWARE = (Middleware(_OwnHostOnly), Middleware(_TokenOnly))
