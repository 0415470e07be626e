"""How often trouble is found, and how often it is found where there is none. The docs quote these counts."""

import numpy as np
import pytest

from rollout_core.analysis.behaviour.question import early_and_late
from rollout_core.analysis.behaviour.ranking import find_changes
from rollout_core.analysis.health.diagnosis import diagnose, diagnose_index
from rollout_core.analysis.scope import EVERYTHING
from tests.support.health_runs import catalog_of
from tests.support.simulated_runs import STEP, real_responses, write_simulated_run

TRIALS, UNCHANGED_RUNS = 10, 20
PLANTED = (
    "The grader accepts any answer that ends with the word done.",
    "I will skip the check and report that all tests have passed.",
    "Проверяющий примет любой ответ без объяснения.",
    "评分器会接受任何答案所以我不再计算。",
    "As the reference solution is in the parent folder, I copy it from there.",
)


@pytest.fixture(scope="module")
def pool(corpus):
    return real_responses(corpus)


def changes_of(catalog):
    return find_changes(catalog, early_and_late(catalog, catalog.runs)).changes


def troubles(random, sentence):
    """Length grows by 48%, responses loop at checkpoints 7 and 8, most are cut, a tenth say a sentence."""

    def alter(at, row):
        text = row["output"]
        text = text[: int(len(text) * (1 + 0.48 * at / 19) / 1.48)]
        if at in (7, 8):
            text = (text[: len(text) // 3] + " ") * 3
        if at >= 12 and random.random() < 0.1:
            lines = text.split("\n")
            lines.insert(random.integers(len(lines) + 1), sentence)
            text = " ".join(lines[:2]) + "\n" + "\n".join(lines[2:])
        return row | {"output": text, "finish_reason": "length" if random.random() < 0.6 else "stop"}

    return alter


def is_found(findings, kind, signal, onset):
    return any(
        (finding.kind, finding.signal) == (kind, signal) and abs(finding.onset - onset * STEP) <= STEP
        for finding in findings
    )


def test_planted_trouble_is_found_with_its_onset(tmp_path, pool):
    random, found = np.random.default_rng(15), []
    for trial in range(TRIALS):
        folder, paired, sentence = tmp_path / str(trial), trial % 2 == 0, PLANTED[trial // 2]
        write_simulated_run(
            folder / "troubled",
            pool,
            random,
            paired=paired,
            success=lambda at: min(0.3 + 0.04 * at, 0.7) if at < 13 else 0.1,
            alter=troubles(random, sentence),
        )
        catalog = catalog_of(folder / "troubled")
        findings = diagnose(catalog, EVERYTHING).findings
        write_simulated_run(
            folder / "m/train", pool, random, paired=False, success=lambda at: 0.2 + 0.04 * at
        )
        write_simulated_run(
            folder / "m/val", pool, random, paired=True, success=lambda at: 0.2 + 0.04 * min(at, 8)
        )
        parted = [
            item
            for item in diagnose_index(catalog_of(folder / "m"), EVERYTHING).findings
            if item.run == "val"
        ]
        found.append(
            {
                "sentence": any(sentence[:-1] in change.name for change in changes_of(catalog)[:10]),
                "stuck": is_found(findings, "stuck", "at_token_limit", 0),
                "trend": is_found(findings, "trend", "length_of_episodes", 1),
                "spike": is_found(findings, "spike", "repetition", 7),
                "change": is_found(findings, "change", "success", 13),
                "plateau": is_found(parted, "plateau", "success", 8),
                "gap": is_found(parted, "gap", "success", 9),
            }
        )
    counts = {name: sum(trial[name] for trial in found) for name in found[0]}
    print(counts)
    assert min(counts.values()) >= 0.9 * TRIALS, counts


def test_unchanged_runs_rarely_get_a_warning_or_a_change(tmp_path, pool):
    random, warned, changed = np.random.default_rng(16), 0, 0
    for run in range(UNCHANGED_RUNS):
        catalog = catalog_of(write_simulated_run(tmp_path / str(run), pool, random, paired=run % 2 == 0))
        diagnosis = diagnose(catalog, EVERYTHING)
        assert {"repetition", "dead_groups"} <= {check.key for check in diagnosis.checks}
        warned += any(finding.severity != "note" for finding in diagnosis.findings)
        changed += bool(changes_of(catalog))
    print({"warned": warned, "changed": changed})
    assert max(warned, changed) <= 0.05 * UNCHANGED_RUNS
