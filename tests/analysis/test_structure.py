import tracemalloc

from rollout_core.analysis.structure import read_structure
from rollout_core.index.discovery import roots_of, scan
from tests.support.dumps import verl_row, write_lines


def test_json_lines_are_never_held_whole(tmp_path):
    path = write_lines(tmp_path / "1.jsonl", [verl_row(row, 1, filler="x" * 10_000) for row in range(3000)])
    (found,) = scan(roots_of([path])).files
    tracemalloc.start()
    structure = read_structure(found)
    last = structure.entry(2999)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (structure.rows, last["input"]) == (3000, verl_row(2999, 1)["input"])
    assert peak < found.size / 4
