import pandas as pd

from rollout_core.analysis.file_tree import file_tree
from rollout_core.catalog.catalog import open_catalog
from rollout_core.runs.plan import Choices
from tests.support.dumps import write_scores


def test_dumps_have_their_own_rates_and_folders_only_sums(tmp_path):
    write_scores(tmp_path / "ppo" / "val" / "100.jsonl", [1, 1, 1, 0])
    cut = write_scores(tmp_path / "ppo" / "val" / "20.jsonl", [1, 0, None])
    cut.write_text(cut.read_text() + '{"input')
    write_scores(tmp_path / "ppo2" / "val" / "5.jsonl", [0.25, 0.5])
    tree = file_tree(open_catalog([tmp_path], Choices()))
    assert [(line.label, line.depth) for line in tree.lines] == [
        *(("ppo2/val/5.jsonl", 0), ("ppo/val/", 0), ("20.jsonl", 1), ("100.jsonl", 1))
    ]
    shown = tree.frame[["Step", "Episodes", "Success", "Unknown", "Reward", "Rows skipped"]]
    assert [[None if pd.isna(cell) else cell for cell in row] for row in shown.to_numpy()] == [
        ["5", 2, None, 2, 0.375, 0],
        ["20 to 100", 7, None, None, None, 1],
        ["20", 3, 0.5, 1, 0.5, 1],
        ["100", 4, 0.75, 0, 0.75, 0],
    ]


def test_a_large_tree_is_folded_until_it_is_entered_or_searched(tmp_path):
    for run in ("seed1", "seed10"):
        for step in range(40):
            write_scores(tmp_path / run / f"{step}.jsonl", [1])
    catalog = open_catalog([tmp_path], Choices())
    assert file_tree(catalog).frame[["Path", "Episodes"]].to_numpy().tolist() == [
        ["seed1", 40],
        ["seed10", 40],
    ]
    assert [line.path for line in file_tree(catalog, "seed1").lines] == [
        f"seed1/{n}.jsonl" for n in range(40)
    ]
    assert [line.path for line in file_tree(catalog, "", "/39.JSON").lines] == [
        *("seed1/39.jsonl", "seed10/39.jsonl")
    ]
