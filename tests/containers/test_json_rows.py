"""JSON as people really save it, and as accidents and ill will leave it."""

import gzip
import json
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rollout_core
from rollout_core.catalog import episodes
from rollout_core.catalog.catalog import open_catalog
from rollout_core.errors import ReadError
from rollout_core.formats.reading import DumpReader
from rollout_core.runs.plan import Choices
from tests.support.dumps import sample_dumps, verl_row, write_lines

ROWS = [
    verl_row(problem, score, step=7) | {"output": f"café {problem}"}
    for problem, score in enumerate([1, 0, 1])
]
LINES = [json.dumps(row, ensure_ascii=False) for row in ROWS]
TEXT = "\n".join(LINES) + "\n"
SAVED_AS = {
    "windows": b"\xef\xbb\xbf" + TEXT.replace("\n", "\r\n\r\n").encode(),
    "old mac": TEXT.replace("\n", "\r").encode(),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16 without a mark": TEXT.encode("utf-16-be"),
    "utf-32": TEXT.encode("utf-32"),
    "gzip": gzip.compress(TEXT.encode()),
    "no last line feed": TEXT.rstrip().encode(),
    "run together": "".join(LINES).encode(),
    "trailing commas": TEXT.replace("}\n", "},\n").encode(),
    "a comma before each brace": TEXT.replace("}\n", ",}\n").encode(),
    "a fenced array": f"```json\n{json.dumps(ROWS, indent=1)}\n```\n".encode(),
    "a comment": f"// run 3\n{json.dumps(ROWS, indent=1)}".encode(),
    "files joined, marks and all": "".join(f"\ufeff{line}\n" for line in LINES).encode(),
    "an array": json.dumps(ROWS).encode(),
    "an indented array": json.dumps(ROWS, indent=2).encode("utf-16"),
    "an array with a row on each line": ("[\n" + ",\n".join(LINES) + ",\n]").encode(),
    "indented objects": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "wrapped": json.dumps({"model": "m", "results": ROWS}).encode(),
    "capitals": "\n".join(json.dumps({k.title(): v for k, v in row.items()}) for row in ROWS).encode(),
    "numbers as text": "\n".join(json.dumps({k: str(v) for k, v in row.items()}) for row in ROWS).encode(),
    "a missing step": TEXT.replace(', "step": 7', "", 1).encode(),
    "a title": ("Results of run 3\n" + TEXT).encode(),
    "a header row": ('{"version": 2}\n' + TEXT).encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_same_episodes_however_saved(tmp_path, form, monkeypatch):
    (tmp_path / "a.jsonl").write_bytes(SAVED_AS[form])
    monkeypatch.setattr(episodes, "_SMALL_FILE", 0)
    catalog = open_catalog([tmp_path], Choices())
    for read in (
        rollout_core.load(tmp_path).episodes,
        [episodes.fetch_episode(catalog, i) for i in range(3)],
    ):
        assert [(e.step, e.success, e.messages[-1].content) for e in read] == [
            (7, True, "café 0"),
            (7, False, "café 1"),
            (7, True, "café 2"),
        ]
    assert bool(catalog.plan.warnings()) == (form in ("a title", "a header row"))


@pytest.mark.parametrize("form", ["windows", "an array", "indented objects", "utf-16"])
def test_a_cut_file_keeps_its_whole_rows_and_says_so(tmp_path, form):
    (tmp_path / "a.jsonl").write_bytes(SAVED_AS[form][:-30])
    dump = rollout_core.load(tmp_path)
    assert [episode.success for episode in dump.episodes] == [True, False]
    assert "cut short" in dump.warnings[0]


def test_a_cut_gzip_file_keeps_its_whole_rows(tmp_path):
    packed = gzip.compress(
        "".join(json.dumps(verl_row(problem, 1)) + "\n" for problem in range(5000)).encode()
    )
    (tmp_path / "a.jsonl.gz").write_bytes(packed[: len(packed) // 2])
    dump = rollout_core.load(tmp_path)
    assert 2000 < len(dump.episodes) < 3000
    assert "cut short" in dump.warnings[0]


def test_an_ambiguous_number_is_reported_and_not_guessed(tmp_path):
    dump = rollout_core.load(
        write_lines(tmp_path / "a.jsonl", [verl_row(0, "1,5"), verl_row(1, 10**400), verl_row(2, 2)])
    )
    assert [episode.score for episode in dump.episodes] == [None, None, 2]
    assert dump.warnings == ["a.jsonl: score is unknown in 2 rows: '1,5' is not a number"]


def packed(head, block, count):
    return gzip.compress(head) + gzip.compress(block * 2**20) * count


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: packed(b'{"input": "', b"a", 8000), "unpacks to more than"),
        (lambda: packed(b"[", b" ", 8000), "unpacks to more than"),
        (lambda: packed(TEXT.encode(), b"\n", 8000), "1,000,000 lines in a row"),
        (lambda: b'{"input": "' + b"a" * 2**28, "longer than 256 MiB"),
        (lambda: b"[" * 10**6 + b"]" * 10**6, "nested too deeply"),
        (lambda: b'{"a":' * 10**6 + b"1" + b"}" * 10**6 + b"\n", "line 1 (over the limit: nested"),
    ],
    ids=["gzip line", "gzip document", "gzip of blank lines", "long line", "deep array", "deep line"],
)
def test_past_a_limit_the_refusal_is_clear_within_caps_on_memory_and_time(tmp_path, content, cause):
    (path := tmp_path / "a.jsonl").write_bytes(content())
    script = (
        "import resource, sys, rollout_core; rollout_core.load\n"
        "resource.setrlimit(resource.RLIMIT_DATA, (3 << 29,) * 2)\n"
        "resource.setrlimit(resource.RLIMIT_CPU, (20, 20))\n"
        "try: print(rollout_core.load(sys.argv[1]).warnings)\n"
        "except rollout_core.LensError as error: print(error)"
    )
    result = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True)
    path.unlink()
    assert cause in result.stdout


@pytest.fixture(scope="module")
def valid_files(tmp_path_factory):
    paths = sample_dumps(tmp_path_factory.mktemp("valid")).values()
    return [path.read_bytes() for path in paths if path.is_file()] + list(SAVED_AS.values())


@settings(
    derandomize=True, deadline=None, max_examples=600, database=None, suppress_health_check=list(HealthCheck)
)
@given(data=st.data())
def test_any_cut_or_mutation_gives_episodes_or_a_clear_error(valid_files, tmp_path, data):
    content = valid_files[data.draw(st.integers(0, len(valid_files) - 1))]
    start = data.draw(st.integers(0, len(content)))
    insert = data.draw(
        st.binary(max_size=3) | st.sampled_from([b"null", b"[]", b"{}", b'"', b"\\ud800", b"1e999"])
    )
    rest = content[start + data.draw(st.integers(0, 8)) :] if data.draw(st.booleans()) else b""
    (tmp_path / "a.jsonl").write_bytes(content[:start] + insert + rest)
    try:
        texts = [
            message.content
            for episode in DumpReader(tmp_path / "a.jsonl").episodes()
            for message in episode.messages
        ]
    except ReadError as error:
        texts = [str(error)]
    assert all(text.encode().decode() == text for text in texts)
