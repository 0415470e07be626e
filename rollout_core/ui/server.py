"""The server around the pages: what it was launched with, and whom it answers."""

import functools
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from rollout_core.errors import UsageError
from rollout_core.jobs.board import BOARD
from rollout_core.launch.options import Launch, is_loopback, parse_launch
from rollout_core.ui import folders


def launch() -> Launch:
    """Raises `UsageError` for a wrong path or option."""
    return _parsed(tuple(sys.argv[1:]))


_parsed = functools.lru_cache(maxsize=1)(parse_launch)


def on_loopback() -> bool:
    return is_loopback(st.get_option("server.address"))


def may_write() -> bool:
    """Whether the page may store labels and start scans."""
    return on_loopback()


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    announce()
    folders.uploads_root()  # made now, so that browsers which arrive together cannot each make one
    yield
    BOARD.stop_all()  # uvicorn raises SIGTERM again once it has stopped, so `atexit` is too late
    folders.remove_scratch_folder()


def announce() -> None:
    address, port = st.get_option("server.address") or "0.0.0.0", st.get_option("server.port")
    print(f"Rollout Lens is at http://{f'[{address}]' if ':' in address else address}:{port}", flush=True)
    if not on_loopback():
        print(
            f"warning: listening on {address}, beyond this machine's loopback: anyone who can reach it "
            "can read the opened folders. Opening other folders is turned off",
            file=sys.stderr,
        )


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
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            refusal = (
                "This host name is not served. Behind a proxy, start Rollout Lens with --allow-host NAME."
            )
            await PlainTextResponse(refusal, 403)(scope, receive, send)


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


MIDDLEWARE = (Middleware(_OwnHostOnly),)
