"""Each route without the token, with a wrong one and with the right one."""

import http.client
import re
from urllib.parse import quote, urljoin, urlsplit

import pytest

from rollout_core.launch.login import VARIABLE, Login
from rollout_core.ui import server
from tests.support.browser import serving
from tests.ui.test_server import UPGRADE

TOKEN = "correct horse/é"
ROUTES = {
    "first page": ("GET", "/", {}),
    "deep link": ("GET", "/episodes", {}),
    "script": ("GET", "/favicon.png", {}),
    "health": ("GET", "/_stcore/health", {}),
    "settings": ("GET", "/_stcore/host-config", {}),
    "websocket": ("GET", "/_stcore/stream", UPGRADE),
    "upload": ("PUT", "/_stcore/upload_file/session/file", {}),
    "download": ("GET", "/media/0123.csv", {}),
}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("results"), env={VARIABLE: TOKEN}) as process:
        yield process


def ask(process, method, path, headers):
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(process.url).port, timeout=60)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    body = "" if response.status == 101 else response.read().decode(errors="replace")
    connection.close()
    return response.status, response.headers, body


def cookie_for(process, token):
    return ask(process, "GET", f"/?token={quote(token)}", {})[1]["set-cookie"].partition(";")[0]


@pytest.mark.parametrize(("method", "path", "headers"), ROUTES.values(), ids=ROUTES)
def test_a_route(guarded, method, path, headers):
    cookie = cookie_for(guarded, TOKEN)
    refused = [
        ask(guarded, method, path, headers),
        ask(guarded, method, f"{path}?token=wrong", headers),
        ask(guarded, method, f"{path}?token=", headers),
        ask(guarded, method, path, headers | {"Cookie": cookie[:-1]}),
    ]
    assert [status for status, _, _ in refused] == [401, 403, 403, 401]
    assert all("needs a token" in body and "set-cookie" not in sent for _, sent, body in refused)
    status, _, body = ask(guarded, method, path, headers | {"Cookie": cookie})
    assert "needs a token" not in body
    assert status in {"PUT": (400, 403), "GET": (404,) if "media" in path else (101, 200)}[method]


def test_the_token_leaves_the_address_and_reaches_no_log(guarded):
    address = f"/episodes?run=a%2Fb&token={quote(TOKEN)}&q=x+y"
    status, headers, _ = ask(guarded, "GET", address, {})
    assert (status, urljoin(address, headers["location"])) == (303, "/episodes?run=a%2Fb&q=x+y")
    assert "HttpOnly" in headers["set-cookie"]
    assert ask(guarded, "GET", f"//other.test?token={quote(TOKEN)}", {})[1]["location"] == "./other.test"
    assert "horse" not in str(headers) + guarded.output()
    assert "ERROR" not in guarded.output()


def test_serve_makes_a_token_and_prints_the_link(tmp_path):
    with serving(tmp_path, "--token") as process:
        assert ask(process, "GET", "/", {})[0] == 401
        (token,) = re.findall(rf"{process.url}/\?token=(\S{{20,}})", process.output())
        assert ask(process, "GET", "/", {"Cookie": cookie_for(process, token)})[0] == 200


def test_a_ticket_works_once():
    login = Login("secret", is_made_up=True)
    ticket = login.ticket()
    assert [login.accepts_token(given) for given in (ticket, ticket, "secret")] == [True, False, True]


@pytest.mark.parametrize(
    ("address", "token", "allowed"), [("127.0.0.1", "", True), ("0.0.0.0", "", False), ("0.0.0.0", "t", True)]
)
def test_beyond_loopback_writing_needs_a_token(monkeypatch, address, token, allowed):
    monkeypatch.setattr("sys.argv", ["app.py"])
    monkeypatch.setenv(VARIABLE, token)
    monkeypatch.setattr(server.st, "get_option", lambda name: address)
    assert server.may_write() == allowed
