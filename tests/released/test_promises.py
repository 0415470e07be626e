"""A program written against a release keeps working, and what it stored still opens."""

import gzip
import json
from pathlib import Path

import pytest

import rollout_core
from tests.released import surface
from tests.support.dumps import verl_row, write_lines, write_ragen
from tests.support.pages import run_page, text_of

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(HERE.glob("*.json")), ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text())


def test_flags(released):
    for command, flags in released["flags"].items():
        now = surface.flags_of(command)
        for flag, then in flags.items():
            assert now[flag]["takes_a_value"] == then["takes_a_value"], (command, flag)
            assert not now[flag]["choices"] or set(then["choices"]) <= set(now[flag]["choices"]), (
                command,
                flag,
            )
            assert then["choices"] or not now[flag]["choices"], (command, flag)


def test_command_lines_and_their_json_keys(released, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROLLOUT_LENS_CACHE", str(tmp_path / "cache"))
    surface.write_inputs(tmp_path)
    missing = {line: set(keys) - set(surface.json_keys(line)) for line, keys in released["keys"].items()}
    assert {line: keys for line, keys in missing.items() if keys} == {}


def test_python_names(released):
    now = surface.python_names()
    for name, then in released["python"].items():
        assert now[name]["positional"][: len(then["positional"])] == then["positional"], name
        assert set(then["names"]) <= set(now[name]["names"]), name


def test_a_saved_probe_of_version_1_opens_and_replays(cli, tmp_path):
    probe = tmp_path / "probe.jsonl"
    probe.write_bytes(gzip.decompress((HERE.parent / "formats" / "probe_v1_shop.jsonl.gz").read_bytes()))
    dump = rollout_core.load(probe)
    assert (len(dump.episodes), dump.warnings) == (12, [])
    assert cli("probe", "--replay", probe).out == "12 of 12 episodes replayed exactly.\n"


EPISODES = {"run": "p*", "step": "2", "outcome": "success", "dump": "ppo/2.jsonl", "sort": "-index"}
LINKS = [
    ("compare", {"section": "A against B", "a": "ppo @ 1", "b": "ppo @ 2"}, "15 problems"),
    ("compare", {"run": "ppo", "env": "maths", "metric": "Mean reward", "by_env": "1", "smooth": "1"}, ""),
    ("compare", {"section": "Problems", "of": "ppo", "fate": "never solved"}, ""),
    ("compare", {"section": "pass@k", "at": ["ppo @ 1", "ppo @ 2"]}, ""),
    ("compare", {"section": "More metrics", "metrics": ["Mean reward", "Mean turns"]}, ""),
    ("compare", {"section": "Recorded", "unchecked": "1"}, ""),
    (
        "compare",
        {"success": "level == 3", "group_by": "level", "layout": r"(?P<step>\d)\.jsonl"},
        "level == 3",
    ),
    (
        "episodes",
        EPISODES | {"where": "level == 3", "q": r"\.[12]3", "regex": "1", "role": "assistant"},
        "2 of 3 episodes match",
    ),
    ("episodes", {"episode": "ppo/2.jsonl:7~ebf147", "message": "2", "tab": "Transcript"}, "Reply 2.7."),
    ("episodes", {"episode": "ppo/1.jsonl:0", "versus": "ppo/2.jsonl:29"}, "Reply 2.29."),
    ("episodes", {"signal": "dead_all_fail", "problem": "518a27e1a6643c04", "tab": "Group"}, "Reply 1.1."),
    ("health", {"topic": "Dead groups", "numbers": "All-fail dead groups"}, ""),
    ("files", {"in": "ppo", "find": "2.jsonl"}, ""),
    ("files", {"file": "box.pkl", "section": "Tensors", "tensor": "rm_scores", "row": "1"}, "sum -0.25"),
    (
        "environments",
        {"section": "Episode", "env": "Sokoban", "level": "2", "seed": "7", "policy": "oracle"},
        "Success",
    ),
]


def write_results(folder):
    for step in (1, 2):
        rows = [
            verl_row(n // 2, n % 2 * (n > 1), level=n % 5, output=f"Reply {step}.{n}.", data_source="maths")
            for n in range(30)
        ]
        write_lines(folder / "ppo" / f"{step}.jsonl", rows)


@pytest.mark.parametrize(("page", "parameters", "shown"), LINKS)
def test_a_link_is_understood_and_kept(tmp_path, page, parameters, shown):
    write_results(tmp_path)
    if "tensor" in parameters:
        write_ragen(tmp_path / "box.pkl", {"messages_list": [[], []]}, [10.5, -0.25], {"Box/success": 0.5})
    app = run_page(page, tmp_path, **parameters)
    text = text_of(app)
    assert shown in text
    assert not [element for element in app.get("html") if 'class="lens-box lens-error"' in element.proto.body]
    assert "which is not here" not in text
    assert "stale" not in text
    assert set(parameters) <= set(app.query_params)
