"""Methods, seeds and splits, from paths and from the user's layout."""

import pytest

from rollout_core.catalog.catalog import open_catalog
from rollout_core.runs.plan import Choices
from tests.support.dumps import write_scores


def catalog_of(folder, runs, **choices):
    for run in runs:
        write_scores(folder / "results" / run / "10.jsonl", [0, 1])
    return open_catalog([folder / "results"], Choices(**choices))


@pytest.mark.parametrize(
    "described",
    [
        {"grpo/seed1/val": ("grpo", 1, "val"), "grpo/seed1/train": ("grpo", 1, "train")},
        {"grpo_seed42": ("grpo", 42, None), "ppo_Seed7": ("ppo", 7, None)},
        {"grpo-s1": ("grpo", 1, None), "grpo-s2": ("grpo", 2, None)},
        {"grpo/seed=0": ("grpo", 0, None), "grpo/seed=1": ("grpo", 1, None)},
        {"lr1e-6_seed3_kl0": ("lr1e-6_kl0", 3, None), "lr5e-6_seed3_kl0": ("lr5e-6_kl0", 3, None)},
        {"grpo_seed1_20260105_1200": ("grpo", 1, None), "grpo_seed2_20260105_1407": ("grpo", 2, None)},
        {"2026-01-05/12-00-09/a/seed1": ("a", 1, None), "2026-01-06/09-30-00/a/seed2": ("a", 2, None)},
        {
            "a_20260105_1200/seed1": ("a_20260105_1200", 1, None),
            "a_20260201_0900/seed1": ("a_20260201_0900", 1, None),
            "a_20260201_0900/seed2": ("a_20260201_0900", 2, None),
        },
        {"ppo/validation": ("ppo", None, "val"), "ppo/rollouts": ("ppo", None, "train")},
        {"val/ppo": ("ppo", None, "val"), "test/ppo": ("ppo", None, "test")},
        {"ppo": (None, None, None), "stage-s1": (None, None, None), "latest_test_run": (None, None, None)},
    ],
    ids=lambda described: next(iter(described)),
)
def test_guesses(tmp_path, described):
    assert catalog_of(tmp_path, described).run_info == described


def test_a_layout_names_what_cannot_be_guessed(tmp_path):
    layout = r"(?P<method>\w+)/try(?P<seed>\d)/(?P<split>\w+)/"
    catalog = catalog_of(tmp_path, ["ppo/try1/dev", "ppo/try2/dev"], layout=layout)
    assert catalog.run_info == {"ppo/try1/dev": ("ppo", 1, "val"), "ppo/try2/dev": ("ppo", 2, "val")}
    assert catalog.plan.warnings() == []


@pytest.mark.parametrize(
    ("runs", "words"),
    [(["ppo/seed1", "ppo/seed2"], "pools seeds 1, 2"), (["ppo/train", "ppo/val"], "pools train with val")],
)
def test_a_layout_that_pools_is_warned_of(tmp_path, runs, words):
    (warning,) = catalog_of(tmp_path, runs, layout=r"(?P<run>\w+)/").plan.warnings()
    assert words in warning
