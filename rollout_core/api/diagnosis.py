"""What changed in a model's behaviour, and when its training went wrong."""

from collections.abc import Sequence
from typing import Any

from rollout_core.api.opening import PathName, open_with_warnings, paths_in, warn_caller
from rollout_core.runs.plan import Choices


def changes(
    a: PathName,
    b: PathName | None = None,
    *,
    outcomes: bool = False,
    split: str | None = None,
    success: str | None = None,
    group_by: str | None = None,
    layout: str | None = None,
    errors: str | None = None,
) -> list[dict[str, Any]]:
    """What `rollout-lens changes --json` prints: how the model's behaviour differs, strongest first.

    Args:
        a: Alone, a run whose early and late checkpoints are compared, or a folder of such runs. With `b`,
            the baseline: "PATH@20", "PATH@last", or "PATH" for a run's late checkpoints.
        b: What is compared with `a`, named in the same way.
        outcomes: Compare the successes of `a` with its failures, and give no `b`.
        split: "train", "val" or "test" keeps only the runs of that split.
        success: What counts as success: a yes-or-no field, or a comparison such as "score >= 0.5".
        group_by: The field that names an episode's problem. By default the prompt does.
        layout: A regular expression whose groups find the run, step, method, seed or split in a dump's path.
        errors: "exclude" leaves out the episodes that ended in an error. By default they count.

    Returns:
        An item for each change, with "kind", "name", "a", "b", "ci_low" and "ci_high" (of b minus a),
        "p_value", "onset" and "text". It is empty when nothing changed.

    Raises:
        LensError: Nothing could be read, or the paths do not give two sides.
    """
    from rollout_core.analysis.behaviour.paths import changes_at
    from rollout_core.analysis.behaviour.ranking import ranked

    choices = Choices(success, group_by, layout, errors)
    rankings = changes_at(
        a, b, lambda path: open_with_warnings(path, choices), outcomes=outcomes, split=split
    )
    warn_caller(line for ranking in rankings for line in ranking.warnings(named=len(rankings) > 1))
    return [
        change.record() for change in ranked([change for ranking in rankings for change in ranking.changes])
    ]


def health(
    path: PathName,
    *,
    split: str | None = None,
    logs: PathName | Sequence[PathName] = (),
    success: str | None = None,
    group_by: str | None = None,
    layout: str | None = None,
    errors: str | None = None,
) -> list[dict[str, Any]]:
    """What `rollout-lens health --json` prints: why training stalls or collapses, by onset.

    Args:
        path: A run, or a folder of runs.
        split: "train", "val" or "test" keeps only the runs of that split.
        logs: Trainers' logs that lie outside `path`, in which to look for spikes of the gradient norm.
        success: What counts as success: a yes-or-no field, or a comparison such as "score >= 0.5".
        group_by: The field that names an episode's problem. By default the prompt does.
        layout: A regular expression whose groups find the run, step, method, seed or split in a dump's path.
        errors: "exclude" leaves out the episodes that ended in an error. By default their scores stand.

    Returns:
        An item for each finding, with "run", "level" ("collapse", "warning" or "note"), "kind", "signal",
        "onset", "last_good" and "text".

    Raises:
        LensError: Nothing could be read, or an argument does not fit the dumps.
    """
    from rollout_core.analysis.health import diagnose
    from rollout_core.analysis.health.absences import omissions
    from rollout_core.analysis.scope import EVERYTHING
    from rollout_core.analysis.splits import of_split
    from rollout_core.trainer_logs.library import read_logs

    catalog = open_with_warnings(path, Choices(success, group_by, layout, errors))
    curves = read_logs(catalog.contents, catalog.dumps, paths_in(logs))
    diagnosis = diagnose(catalog, of_split(catalog, EVERYTHING, split), logs=curves)
    warn_caller([*curves.warnings(), *diagnosis.warnings, *omissions(diagnosis)])
    return [finding.record() for finding in diagnosis.findings]
