"""The docs' commands and examples run, and their links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from rollout_core.cli.commands import serve
from rollout_core.cli.main import COMMANDS
from rollout_core.formats.registry import built_in_formats

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


# The environments' pages need a model server or a module of the reader's, so tests beside them run theirs.
DUMP_COMMANDS = sorted(
    {
        line.partition("rollout-lens ")[2]
        for page in PAGES
        for block in blocks(page, "sh")
        for line in block.splitlines()
        if "rollout-lens " in line and page.name not in ("environments.md", "shop.md")
    }
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, written_demo):
    folder = tmp_path_factory.mktemp("docs")
    shutil.copytree(written_demo, folder / "results")
    return folder


@pytest.mark.parametrize("command", DUMP_COMMANDS)
def test_a_command_runs(cli, folder, monkeypatch, command):
    started = []
    monkeypatch.chdir(folder)
    monkeypatch.setattr("streamlit.web.cli.main", lambda words, **_: started.append(words))
    monkeypatch.setattr(serve, "_check_free", lambda host, port: None)
    monkeypatch.setattr(serve, "_has_a_screen", lambda: False)
    words = shlex.split(command, comments=True)
    outcome = cli(*words)
    assert outcome.status == 0, outcome.err
    assert outcome.out or started or Path(words[-1]).stat().st_size


def test_the_python_example_runs(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    exec(*blocks(CHECKOUT / "docs" / "command-line.md", "python"), {})
    assert float(capsys.readouterr().out.splitlines()[-1]) < 0.001


def test_every_command_and_format_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    assert [name for name in COMMANDS if f"`{name}" not in text and f"rollout-lens {name}" not in text] == []
    assert [format.name for format in built_in_formats() if f"| `{format.name}` |" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
