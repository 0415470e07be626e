"""The server around the pages: what it was launched with, and how it starts and stops."""

import functools
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st

from rollout_core.errors import UsageError
from rollout_core.jobs.board import BOARD
from rollout_core.launch.login import VARIABLE, Login, login_for
from rollout_core.launch.options import Launch, is_loopback, parse_launch
from rollout_core.ui import folders
from rollout_core.ui.streamlit_hooks import skip_check_for_prompt
from rollout_core.ui.warm_up import begin_warming_up


def launch() -> Launch:
    """Raises `UsageError` for a wrong path or option."""
    return _parsed(tuple(sys.argv[1:]))


_parsed = functools.lru_cache(maxsize=1)(parse_launch)


def on_loopback() -> bool:
    return is_loopback(st.get_option("server.address"))


def login() -> Login | None:
    try:
        return login_for(asked=launch().token)
    except UsageError:  # the page says what is wrong, to those who may see it
        return login_for(asked="--token" in sys.argv)


def may_write() -> bool:
    """Whether the page may store labels and start scans."""
    return on_loopback() or login() is not None


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    announce()
    skip_check_for_prompt()
    begin_warming_up()
    folders.uploads_root()  # made now, so that browsers which arrive together cannot each make one
    yield
    BOARD.stop_all()  # uvicorn raises SIGTERM again once it has stopped, so `atexit` is too late
    folders.remove_scratch_folder()


def announce() -> None:
    address, port = st.get_option("server.address") or "0.0.0.0", st.get_option("server.port")
    link, wanted = f"http://{f'[{address}]' if ':' in address else address}:{port}", login()
    if wanted and wanted.is_made_up:
        link += f"/?token={wanted.token}"
    elif wanted:  # which is not printed, since this output may be a log
        link += f" (add /?token= and the value of {VARIABLE})"
    print(f"Rollout Lens is at {link}", flush=True)
    if not on_loopback():
        risk = (
            "the token and the dumps travel unencrypted, unless a proxy adds HTTPS. "
            "Opening other folders is turned off"
            if wanted
            else "anyone who can reach it can read the opened folders; --token prevents that. "
            "Opening other folders, labelling and scans are turned off"
        )
        print(f"warning: listening on {address}, beyond this machine's loopback: {risk}", file=sys.stderr)
