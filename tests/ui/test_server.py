import http.client
import signal
from urllib.parse import urlsplit

import pytest

from rollout_core.ui import folder_choice, server
from tests.support.browser import serving
from tests.support.dumps import write_scores
from tests.support.pages import run_page

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("results"), "--allow-host", "proxy.test") as process:
        yield urlsplit(process.url).port


def status(port, path, headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("GET", path, headers=headers)
    code = connection.getresponse().status
    connection.close()
    return code


@pytest.mark.parametrize(
    ("host", "served"),
    [
        ("localhost:9000", True),
        ("[::1]:1", True),
        ("proxy.test", True),
        ("other.test", False),
        ("localhost.other.test", False),
        ("[", False),
    ],
)
def test_only_our_own_host_names_are_served(port, host, served):
    assert status(port, "/", {"Host": host}) in ((200,) if served else (400, 403))
    assert status(port, "/_stcore/stream", UPGRADE | {"Host": host}) in ((101,) if served else (400, 403))


@pytest.mark.parametrize(("origin", "code"), [("http://localhost:1", 403), ("https://proxy.test", 101)])
def test_a_page_from_elsewhere_cannot_connect(port, origin, code):
    assert status(port, "/_stcore/stream", UPGRADE | {"Origin": origin}) == code


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_stopping_is_quiet_and_removes_the_uploads(tmp_path, how):
    with serving(tmp_path, env={"TMPDIR": str(tmp_path)}) as process:
        assert status(urlsplit(process.url).port, "/", {}) == 200
        assert len(list(tmp_path.glob("rollout-lens-*"))) == 1
        process.send_signal(how)
        process.wait(60)
        assert "Traceback" not in process.output()
    assert list(tmp_path.glob("rollout-lens-*")) == []


def test_beyond_loopback_there_is_a_warning_and_no_opening_of_folders(tmp_path, monkeypatch, capsys):
    write_scores(tmp_path / "1.jsonl", [1])
    monkeypatch.setattr(folder_choice, "on_loopback", lambda: True)
    assert "Open another folder" in [box.label for box in run_page("compare", tmp_path).sidebar.expander]
    monkeypatch.undo()
    plain = server.st.get_option
    monkeypatch.setattr(
        server.st, "get_option", lambda name: "0.0.0.0" if name == "server.address" else plain(name)
    )
    assert "Open another folder" not in [box.label for box in run_page("compare", tmp_path).sidebar.expander]
    server.announce()
    assert "beyond this machine's loopback" in capsys.readouterr().err
