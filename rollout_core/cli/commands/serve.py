import contextlib
import errno
import os
import socket
import sys
import threading
import time
import webbrowser
from argparse import ArgumentParser, Namespace
from pathlib import Path

import rollout_core
from rollout_core.cli.environment_options import registry_of
from rollout_core.errors import LensError, UsageError
from rollout_core.launch.login import login_for
from rollout_core.launch.options import add_launch_options, launch_of, launch_words

_PATIENCE = 60  # seconds to wait for the server before giving up on the browser


def configure(parser: ArgumentParser) -> None:
    add_launch_options(parser)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=8000, help="default: 8000")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")


def run(args: Namespace) -> int:
    launch = launch_of(args)
    if not 0 < args.port < 2**16:
        raise UsageError(f"--port must lie between 1 and 65535, not {args.port}")
    if launch.envs or launch.endpoint or launch.model:  # better to hear of a mistake now than on the page
        from rollout_core.models.server import server_at

        registry_of(args)
        server_at(launch.endpoint, launch.model)
    _check_free(args.host, args.port)
    if not args.no_browser and _has_a_screen():
        login = login_for(asked=launch.token)
        query = f"/?token={login.ticket()}" if login else ""
        threading.Thread(target=_open_when_up, args=(args.host, args.port, query), daemon=True).start()

    from click import Abort
    from streamlit.web.cli import main

    server = [f"--server.address={args.host}", f"--server.port={args.port}"]
    with contextlib.suppress(Abort):  # Ctrl-C, which is how a server is meant to end
        main(["run", str(_app_script()), *server, "--", *launch_words(launch)], standalone_mode=False)
    return 0


def _app_script() -> Path:
    """The wheel's copy, else the checkout's."""
    package = Path(rollout_core.__file__).parent
    packaged = package / "_app" / "app.py"
    return packaged if packaged.exists() else package.parent / "app.py"


def _check_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise LensError(f"port {port} is in use; try --port {port % 65535 + 1}") from None
        raise LensError(f"cannot listen on {host} port {port}: {error.strerror}") from None


def _has_a_screen() -> bool:
    """Without one, as over SSH, `webbrowser` would start a text browser in this terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


def _open_when_up(host: str, port: int, query: str) -> None:
    host = "127.0.0.1" if host in ("0.0.0.0", "::") else host
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        try:
            socket.create_connection((host, port), timeout=1).close()
        except OSError:
            time.sleep(0.2)
        else:
            webbrowser.open(f"http://{f'[{host}]' if ':' in host else host}:{port}{query}")
            return
