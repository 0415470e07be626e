import gzip
import json
import os
import random
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rollout_core
from rollout_core.index.discovery import roots_of
from rollout_core.index.library import Library
from rollout_core.storage import ChangedError, StoreError, existing, remote
from tests.support import trainer_logs as logs
from tests.support.dataproto_files import write_dataproto
from tests.support.dumps import chat, sample_dumps, verl_row, write_json, write_scores
from tests.support.object_store import KEY_ID, SECRET
from tests.support.pages import run_page, text_of


def lines(scores, pad=0):
    return "".join(json.dumps(verl_row(p, s, pad="x" * pad)) + "\n" for p, s in enumerate(scores)).encode()


def counts(outcome):
    return [(row["step"], row["episodes"], row["success_rate"]) for row in outcome.json]


@pytest.fixture
def results(tmp_path):
    folder = tmp_path / "results"
    (folder / "samples").mkdir(parents=True)
    sample_dumps(folder / "samples")
    for step in (1, 2):
        write_scores(folder / f"grpo/{step}.jsonl", [[1, 0], [step - 1, 0]])
    logs.write(folder / "grpo/3.jsonl.gz", gzip.compress(lines([1, 1, 0])))
    logs.write(folder / "grpo/train.log", logs.verl_console(logs.entropy_rows([1, 2, 3])))
    logs.write(folder / "grpo/other.log", "nothing of note\n")
    logs.write(folder / "grpo/model.safetensors", bytes(1000))
    for number in range(3):
        write_json(folder / f"a b+é%20/{number:03}a.json", {"messages": chat("Q", "A"), "reward": number % 2})
    pq.write_table(pa.Table.from_pylist([verl_row(0, 1), verl_row(1, 0)]), folder / "table.parquet")
    return folder


def test_every_command_answers_as_for_the_same_files_on_disk(s3, url, results, cli, tmp_path):
    s3.upload(results, url)
    for words in (
        "summary {} --json",
        "summary {}/grpo/ --json",
        "summary {}/grpo/1.jsonl --json",
        "compare {}/grpo@1 {}/grpo@2 --json",
        "search answer {} --json",
        "inspect {}/samples/ragen.pkl",
        "structure {}/samples/ragen.pkl",
        "export {}/grpo",
        "logs {} --json",
        "health {}/grpo --json",
        "index {} --text",
    ):
        here, there = (cli(*words.replace("{}", str(root)).split()) for root in (results, url))
        assert here.status == 0, here.err
        assert there.status == 0, there.err
        assert sorted(there.out.replace(url, str(results)).split()) == sorted(here.out.split()), words
    assert cli("report", url, "-o", tmp_path / "report.html").status == 0
    assert rollout_core.load(f"{url}/grpo").episodes == rollout_core.load(results / "grpo").episodes
    assert cli("summary", results.as_uri(), "--json").json == cli("summary", results, "--json").json
    kept = [*Path(os.environ["ROLLOUT_LENS_CACHE"]).rglob("*.*"), tmp_path / "report.html"]
    assert not [path for path in kept for word in (SECRET, KEY_ID) if word.encode() in path.read_bytes()]


def test_a_run_lists_once_and_a_warm_one_downloads_nothing(s3, url, results, cli, new_process):
    s3.upload(results, url)
    cold = cli("summary", url, "--json").json
    fetched = [request.path for request in s3.requests if request.kind == "get"]
    assert s3.count("list") == 1
    assert len(fetched) == len(set(fetched))
    assert not [path for path in fetched if path.endswith((".safetensors", ".log"))]
    others = [("search", "answer", url, "--json"), ("logs", url, "--json")]
    answers = [cli(*words).json for words in others]
    for words, answer in zip([("summary", url, "--json"), *others], [cold, *answers], strict=True):
        new_process()
        s3.requests.clear()
        assert cli(*words).json == answer
        assert [request.kind for request in s3.requests] == ["head", "probe", "list"], words


def test_following_reads_only_what_is_new_and_outlasts_an_outage(s3, url):
    def scores():
        return {entry.file.name: entry.info.scores for entry in library.contents().entries}

    for step in (1, 2, 3):
        s3.put(f"{url}/{step}.jsonl", lines([0, 0]))
    library = Library(roots_of([url]))
    library.refresh(following=True)
    s3.put(f"{url}/2.jsonl", lines([1, 1]))  # of the same size, and perhaps in the same second
    s3.put(f"{url}/4.jsonl", lines([1]))
    s3.client.delete_object(Bucket=url.split("/")[2], Key="results/3.jsonl")
    for failing in ("list", "get"):
        s3.fault = lambda kind, path, span, failing=failing: "ExpiredToken" if kind == failing else None
        with pytest.raises(StoreError, match="ExpiredToken"):
            library.refresh(following=True)
        assert scores()["1.jsonl"] == [0]
    s3.fault = lambda kind, path, span: None
    s3.requests.clear()
    library.refresh(following=True)
    assert scores() == {"1.jsonl": [0], "2.jsonl": [1], "4.jsonl": [1]}
    assert sorted(request.path[-7:] for request in s3.requests if request.sent) == ["2.jsonl", "4.jsonl"]


def test_a_pickles_tensors_stay_remote_until_asked_for(s3, url, tmp_path):
    large = np.arange(4 * 2**20, dtype=np.int32).reshape(4, -1)
    tensors = {"rm_scores": np.array([[0, 1], [0, 0]] * 2, np.float32), "hidden": large}
    write_dataproto(tmp_path / "1.pkl", tensors, {"messages_list": [chat("Q", "A")] * 4}, {})
    s3.upload(tmp_path, url)
    (entry,) = _entries(url)
    batch = entry.file.read().batch
    assert entry.info.episodes == 4
    assert s3.sent() < large.nbytes / 25
    assert np.array_equal(batch.tensors["hidden"].array(), large)
    assert large.nbytes < s3.sent() < 1.1 * large.nbytes


def _entries(url):
    library = Library(roots_of([url]))
    library.refresh()
    return library.contents().entries


def test_a_large_file_is_downloaded_once_in_few_requests(s3, url, cli):
    s3.put(f"{url}/1.jsonl", content := lines([1, 0, 0, 0] * 750, pad=2000))
    assert counts(cli("summary", url, "--json")) == [(1, 3000, 0.25)]
    assert s3.sent() == len(content)
    assert 1 < s3.count("get") <= 4


@pytest.mark.parametrize("name", ["1.jsonl", "1.jsonl.gz", "1.parquet", "1/002a.json"])
def test_a_lost_connection_gives_a_message_and_never_a_short_count(s3, url, cli, tmp_path, monkeypatch, name):
    monkeypatch.setattr(remote, "_WHOLE_IF_READ_THROUGH", 0)
    noise = random.Random(0)
    rows = [verl_row(p, p % 2, pad=noise.randbytes(500).hex()) for p in range(3000)]
    content = "".join(json.dumps(row) + "\n" for row in rows).encode()
    if name.endswith(".json"):
        rows = [{"messages": chat("Q", "A"), "reward": number % 2} for number in range(20)]
        for number, row in enumerate(rows):
            write_json(tmp_path / f"1/{number:03}a.json", row)
    elif name.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / name, row_group_size=300)
    else:
        logs.write(tmp_path / name, gzip.compress(content, 1) if name.endswith(".gz") else content)
    s3.upload(tmp_path, url)
    middle = (tmp_path / name).stat().st_size * 3 // 4
    s3.fault = lambda kind, path, span: (
        "drop" if kind == "get" and path.endswith(name) and middle in span else None
    )
    lost = cli("summary", url, "--json")
    assert (lost.status, lost.out) == (1, "")
    assert lost.err == f"rollout-lens: {url}/{name}: the connection was lost\n"
    once = iter(["drop"])
    s3.fault = lambda kind, path, span: next(once, None) if kind == "get" else None
    assert [row[1:] for row in counts(cli("summary", url, "--json"))] == [(len(rows), 0.5)]
    assert next(once, None) is None


def test_a_file_that_is_replaced_while_it_is_read_is_not_spliced(s3, url):
    s3.put(f"{url}/1.data", b"a" * 2**20)
    file = existing(f"{url}/1.data")
    stamp = file.status().stamp
    for replacement in (b"b" * 2**20, b"shorter"):
        with file.open() as stream:
            stream.read(10)
            s3.put(file.address, replacement)
            with pytest.raises(OSError, match="replaced while"):
                stream.read()
    with pytest.raises(ChangedError):
        file.store.read(file.path, 2**19, 10, stamp)
    assert file.head(100) == b"shorter"


def test_what_is_missing_or_refused_is_named(s3, url, cli):
    for step in (1, 2):
        s3.put(f"{url}/{step}.jsonl", lines([1]))
    outcomes = {
        "there is no bucket named nowhere": cli("summary", "s3://nowhere/results"),
        "results/3: no such file or folder": cli("summary", f"{url}/3"),
    }
    assert [outcome.status for outcome in outcomes.values()] == [2, 2]
    for kinds, code, expected in [
        ("head probe list", "AccessDenied", f"{url}: access was refused"),
        ("list", "AccessDenied", f"{url}: it cannot be listed: access was refused"),
        ("list", "InvalidAccessKeyId", "the store refused the credentials (InvalidAccessKeyId)"),
        ("get", "InvalidObjectState", "it is archived"),
    ]:
        s3.fault = lambda kind, path, span, kinds=kinds, code=code: code if kind in kinds.split() else None
        outcomes[expected] = cli("summary", url)
        assert outcomes[expected].status == 1
    s3.fault = lambda kind, path, span: "AccessDenied" if path.endswith("2.jsonl") else None
    outcomes["warning: 2.jsonl: access was refused"] = one_refused = cli("summary", url, "--json")
    assert counts(one_refused) == [(1, 1, 1)]
    for expected, outcome in outcomes.items():
        assert expected in outcome.err
        assert KEY_ID not in outcome.err
    s3.fault = lambda kind, path, span: None
    assert len(cli("summary", url, "--json").json) == 2


@pytest.mark.parametrize(
    ("refused", "kinds"), [("b.traj", "get"), ("report.json", "get"), ("report.json", "head get")]
)
def test_a_refused_part_of_a_dump_gives_no_short_count_and_is_tried_again(s3, url, cli, refused, kinds):
    for name in ("a", "b"):
        s3.put(f"{url}/{name}.traj", json.dumps({"history": chat("Q", name)}).encode())
    s3.put(f"{url}/report.json", b'{"resolved_ids": ["a"]}')
    s3.fault = lambda kind, path, span: "AccessDenied" if refused in path and kind in kinds else None
    outcome = cli("summary", url, "--json")
    assert outcome.status == 1
    assert f"{refused}: access was refused" in outcome.err
    s3.fault = lambda kind, path, span: None
    assert counts(cli("summary", url, "--json")) == [(None, 2, 0.5)]


def test_no_credentials_and_a_store_that_is_down(s3, url, cli, monkeypatch):
    import s3fs

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setattr(s3fs.S3FileSystem, "cachable", False)
        down = cli("summary", url)
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
        unknown = cli("summary", url)
    assert (down.status, down.err) == (1, f"rollout-lens: {url}: the store cannot be reached\n")
    assert unknown.status == 1
    assert f"{url}: no credentials were found" in unknown.err


def test_names_that_no_path_can_hold_are_reported(s3, url, cli):
    for key in ("a/1.jsonl", "a//2.jsonl", "a/../3.jsonl", "b", "b/1.jsonl"):
        s3.put(f"{url}/{key}", lines([1]))
    for marker in ("", "a", "a/", "c/"):
        s3.put(f"{url}/{marker}", b"")
    outcome = cli("summary", url, "--json")
    assert [(row["run"], row["step"]) for row in outcome.json] == [("a", 1), ("b", 1)]
    assert [line.split(": ")[1] for line in outcome.err.splitlines()] == [
        "“a/../3.jsonl”",
        "“a//2.jsonl”",
        "“b”",
    ]


def test_workers_find_their_own_credentials_and_say_nothing(s3, url):
    for step in (1, 2):
        s3.put(f"{url}/{step}.jsonl", lines([1, step - 1]))
    script = (
        "import sys; from rollout_core.cli.main import main; from rollout_core.index import pools, workers;"
        "workers._WORTH_A_PROCESS, pools._MOST_WORKERS = 0, 1; sys.exit(main())"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "summary", url, "--json"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert [row["success_rate"] for row in json.loads(done.stdout)] == [0.5, 1]


def test_the_dashboard_opens_a_url_from_launch_and_no_other(s3, url, results):
    from rollout_core.launch.options import launch_words, parse_launch

    s3.upload(results / "grpo", url)
    launch = parse_launch([url, "--logs", f"{url}/train.log"])
    assert parse_launch(launch_words(launch)) == launch
    app = run_page("episodes", url)
    assert "11 episodes" in text_of(app)
    s3.requests.clear()
    app.text_input(key="folder_to_open").set_value("s3://other/results")
    next(button for button in app.button if button.label == "Open").click().run()
    assert "only at launch" in text_of(app)
    assert not [request for request in s3.requests if "other" in request.path]


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        (f"s3://{KEY_ID}:{SECRET}@bucket/x", "has a password"),
        (f"s3://{KEY_ID}:a/{SECRET}@bucket/x", "has a password"),
        (f"s3://bucket/1.jsonl?X-Amz-Signature={SECRET}", "or a query"),
        (f"simplecache::s3://a:{SECRET}@bucket/x", "a chain of URLs"),
        (f"http://{SECRET}@127.0.0.1/1.jsonl", "has a password"),
        ("s4://bucket/x", "no kind of URL"),
        ("s3://", "name a bucket"),
    ],
)
def test_urls_that_are_not_opened(s3, cli, address, expected):
    outcome = cli("summary", address)
    assert (outcome.status, s3.requests) == (2, [])
    assert expected in outcome.err
    assert SECRET not in outcome.err


@pytest.mark.parametrize(("protocol", "extra"), [("s3", "s3"), ("gs", "gcs"), ("gcs", "gcs")])
def test_a_missing_extra_is_named(s3, cli, monkeypatch, protocol, extra):
    def missing(protocol):
        raise ImportError

    monkeypatch.setattr("fsspec.get_filesystem_class", missing)
    assert f"pip install 'rollout-lens[{extra}]'" in cli("summary", f"{protocol}://bucket/x").err


def test_any_range_of_another_file_system_reads_as_it_was_written(tmp_path, monkeypatch):
    import fsspec

    monkeypatch.setattr("rollout_core.storage.pages._PAGES_KEPT", 5)
    noise = random.Random(0)
    fsspec.filesystem("memory").pipe(f"{tmp_path}/data", content := noise.randbytes(1_000_003))
    with existing(f"memory:/{tmp_path}/data").open() as stream:
        for _ in range(300):
            start, size = noise.randrange(1_100_000), noise.randrange(10 ** noise.randrange(1, 7))
            stream.seek(start)
            assert stream.read(size) == content[start : start + size]
