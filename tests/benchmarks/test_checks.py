import sys

import pytest

from benchmarks.against_verl import check_inspect, check_summary
from benchmarks.baseline import Answer
from benchmarks.processes import BenchmarkError, measure
from benchmarks.ragen_imitation import Size, write_ragen_dump
from rollout_core.dataproto import read_batch


def test_an_answer_that_differs_from_the_baseline_is_not_timed(cli, tmp_path):
    path = tmp_path / "dump.pkl"
    write_ragen_dump(path, Size(episodes=32, tokens=8, thought=20))
    mean = float(read_batch(path).tensors["rm_scores"].row_sums().mean())
    for check, outcome in (
        (check_inspect, cli("inspect", path, "--summary")),
        (check_summary, cli("summary", path, "--json")),
    ):
        assert outcome.err == ""
        check(outcome.out, Answer(0, [(32, mean)]))
        for wrong in ((31, mean), (32, mean + 0.01)):
            with pytest.raises(BenchmarkError):
                check(outcome.out, Answer(0, [wrong]))


def test_a_process_that_fails_is_not_timed():
    with pytest.raises(BenchmarkError, match="status 1: broken"):
        measure([sys.executable, "-c", "raise SystemExit('broken')"])
