import gzip
import json
import os
import pickle
import time

import pytest

from rollout_core.catalog.catalog import open_catalog
from rollout_core.runs.plan import Choices
from tests.formats.samples.released import write_one_episode_files, write_verifiers
from tests.support.dumps import write_json, write_old_ragen, write_scores


def survey(folder, **options):
    catalog = open_catalog([folder], Choices(), **options)
    return [dump.file.name for dump in catalog.dumps], {
        f.name: (f.status, f.harmless) for f in catalog.plan.unused
    }


def test_bad_files_are_listed_and_stop_nothing(tmp_path):
    whole = write_old_ragen(tmp_path / "good", [1, 0], {"A/success": 0.5}).read_bytes()
    contents = {
        "cut.pkl": whole[:-50],
        "growing.pkl": whole[:-50],
        "empty.pkl": b"",
        "noise.pkl": whole[:11] + b"\xff" * len(whole),
        "text.pkl": b"version https",
        "config.pkl": pickle.dumps({"lr": 1}),
        "broken.jsonl": b"not json\n",
        "done": b"",
        "train.log": b"ignored",
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
        if name != "growing.pkl":
            os.utime(tmp_path / name, (time.time() - 3600,) * 2)
    write_json(tmp_path / "args.json", {"lr": 1})
    os.mkfifo(tmp_path / "pipe.jsonl")
    assert survey(tmp_path) == (
        ["good"],
        {
            **dict.fromkeys(["cut.pkl", "empty.pkl", "noise.pkl", "broken.jsonl"], ("unreadable", False)),
            **dict.fromkeys(["text.pkl", "config.pkl"], ("not a dump", False)),
            **dict.fromkeys(["args.json", "done"], ("not a dump", True)),
            "growing.pkl": ("being written", False),
            "pipe.jsonl": ("skipped", True),
        },
    )


@pytest.fixture
def linked(tmp_path):
    write_scores(tmp_path / "outside" / "step_9" / "a.jsonl", [1])
    write_scores(tmp_path / "opened" / "step_1" / "a.jsonl", [1])
    targets = {
        "latest": "step_1",
        "loop": ".",
        "step_9": "../outside/step_9",
        "gone": "nowhere",
        "self": "self",
    }
    for name, target in targets.items():
        (tmp_path / "opened" / name).symlink_to(target)
    return tmp_path / "opened"


def test_links_never_lead_out_or_count_twice(linked):
    dumps, unused = survey(linked)
    assert dumps == ["step_1/a.jsonl"]
    assert {name for name, (_, harmless) in unused.items() if not harmless} == {"step_9", "gone", "self"}


def test_links_lead_out_when_allowed(linked):
    assert survey(linked, follow_symlinks=True)[0] == ["step_1/a.jsonl", "step_9/a.jsonl"]


def test_a_name_that_is_not_utf8(tmp_path):
    write_scores(tmp_path / os.fsdecode(b"caf\xe9") / "1.jsonl", [1])
    assert survey(tmp_path)[0] == ["caf\\xe9/1.jsonl"]


def test_results_are_never_written_to(tmp_path, cli):
    results = write_scores(tmp_path / "results" / "1.jsonl", [1, 0]).parent
    before = [(path, path.stat().st_mtime_ns) for path in (results, *results.rglob("*"))]
    for words in (["summary"], ["search", "x"], ["export"], ["index"]):
        assert cli(*words, results).status == 0
    assert cli("export", results, "-o", results / "1.jsonl").status == 2
    assert [(path, path.stat().st_mtime_ns) for path in (results, *results.rglob("*"))] == before


def test_a_side_file_is_followed_even_when_packed(tmp_path):
    write_verifiers(tmp_path)
    (tmp_path / "metadata.json").unlink()
    for env in ("first", "second"):
        (tmp_path / "metadata.json.gz").write_bytes(gzip.compress(json.dumps({"env_id": env}).encode()))
        (dump,) = open_catalog([tmp_path], Choices()).dumps
        assert (dump.info.envs, dump.file.is_unchanged()) == ([env], True)


def test_folders_of_one_episode_files_are_one_dump_each(tmp_path):
    for step in (1, 2):
        write_one_episode_files(tmp_path / f"step_{step}")
        write_json(tmp_path / f"step_{step}" / "args.json", {"lr": 1})
    catalog = open_catalog([tmp_path], Choices())
    assert [(dump.file.name, dump.step, dump.info.episodes) for dump in catalog.dumps] == [
        ("step_1", 1, 3),
        ("step_2", 2, 3),
    ]
    assert catalog.plan.warnings() == []
