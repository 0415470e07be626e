"""Summarising, comparing and drawing checkpoints."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rollout_core.api.opening import PathName, open_with_warnings, paths_in, warn_caller
from rollout_core.runs.plan import Choices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rollout_core.trainer_logs.curves import TrainerCurves


def summarize(
    path: PathName,
    *,
    by: str | Sequence[str] | None = None,
    split: str | None = None,
    success: str | None = None,
    group_by: str | None = None,
    layout: str | None = None,
    errors: str | None = None,
) -> list[dict[str, Any]]:
    """What `rollout-lens summary --json` prints: the figures of each run and step.

    Args:
        path: A dump, or a folder of dumps. "PATH@20" and "PATH@last" keep one step of each run.
        by: "method" gives the mean of each method's seeds. "env", or a field's name, gives an item for each
            of its values. A list combines them.
        split: "train", "val" or "test" keeps only the runs of that split.
        success: What counts as success: a yes-or-no field, or a comparison such as "score >= 0.5".
        group_by: The field that names an episode's problem.
        layout: A regular expression whose groups find the run, step, method, seed or split in a dump's path.
        errors: "exclude" leaves out the episodes that ended in an error. By default their scores stand.

    Raises:
        LensError: Nothing could be read, or an argument does not fit the dumps.
    """
    from rollout_core.analysis.addresses import parse_address
    from rollout_core.analysis.records import summary_at, summary_records, summary_warnings

    address = parse_address(path)
    catalog = open_with_warnings(address.path, Choices(success, group_by, layout, errors))
    asked = summary_at(catalog, address, _listed(by), split)
    warn_caller(summary_warnings(catalog, asked))
    return summary_records(catalog, asked)


def compare(
    a: PathName,
    b: PathName,
    *,
    split: str | None = None,
    fail_if_worse: float | None = None,
    success: str | None = None,
    group_by: str | None = None,
    layout: str | None = None,
    errors: str | None = None,
) -> dict[str, Any]:
    """What `rollout-lens compare --json` prints: B minus A, with its interval and p-value.

    Args:
        a: The baseline: a checkpoint or a folder of seeds, as "PATH", "PATH@20" or "PATH@last".
        b: What is compared with it, named in the same way.
        split: "train", "val" or "test", where a side has several. By default, validation.
        fail_if_worse: A margin, such as 0.02 for two points of success. The result's "worse" then says
            whether the whole interval lies below minus the margin.
        success: What counts as success: a yes-or-no field, or a comparison such as "score >= 0.5".
        group_by: The field that names an episode's problem, by which the two sides are paired.
        layout: A regular expression whose groups find the run, step, method, seed or split in a dump's path.
        errors: "exclude" leaves out the episodes that ended in an error. By default their scores stand.

    Raises:
        LensError: A side is not one checkpoint or one method, or has nothing to compare.
    """
    from rollout_core.analysis.addresses import compare_paths
    from rollout_core.analysis.gate import check_margin
    from rollout_core.analysis.records import comparison_record
    from rollout_core.analysis.verdicts import cautions

    check_margin(fail_if_worse)
    choices = Choices(success, group_by, layout, errors)
    result = compare_paths(a, b, lambda path: open_with_warnings(path, choices), split)
    warn_caller([*result.cautions, *cautions(result.comparison)])
    return comparison_record(result, fail_if_worse)


def plot(
    path: PathName,
    *,
    metric: str | None = None,
    by: str | Sequence[str] | None = None,
    split: str | None = None,
    run: str | Sequence[str] | None = None,
    env: str | Sequence[str] | None = None,
    width: float = 3.25,
    logs: PathName | Iterable[PathName] = (),
    success: str | None = None,
    group_by: str | None = None,
    layout: str | None = None,
    errors: str | None = None,
) -> "Figure":
    """The Matplotlib figure that `rollout-lens plot` writes. Its `savefig` gives the same file.

    Args:
        path: A dump, or a folder of dumps.
        metric: "success", "reward", "turns", "length", a numeric field, "label.NAME", "scan.NAME", or a
            figure that the trainer recorded or logged, such as "entropy". By default, the first known.
        by: "run" or "method" says what a line is; by default, a method where there are seeds. "env" gives
            a panel for each environment. A list combines them.
        split: "train", "val" or "test". By default, validation where there are several.
        run: The runs to draw, by their names or by patterns such as "ppo*". By default, all.
        env: The environments to count. By default, all.
        width: In inches. The default fits one column of two.
        logs: Trainers' logs, or folders of them, that lie elsewhere than `path`.
        success: What counts as success: a yes-or-no field, or a comparison such as "score >= 0.5".
        group_by: The field that names an episode's problem.
        layout: A regular expression whose groups find the run, step, method, seed or split in a dump's path.
        errors: "exclude" leaves out the episodes that ended in an error. By default their scores stand.

    Raises:
        LensError: Nothing could be read or drawn, or an argument does not fit the dumps.
    """
    from rollout_core.analysis.plotting import curve_to_plot
    from rollout_core.analysis.scope import chosen_scope
    from rollout_core.figures.paper import check_width, paper_figure
    from rollout_core.trainer_logs.library import read_logs

    def open_logs() -> "TrainerCurves":
        curves = read_logs(catalog.contents, catalog.dumps, paths_in(logs))
        warn_caller(curves.warnings())
        return curves

    check_width(width)
    catalog = open_with_warnings(path, Choices(success, group_by, layout, errors))
    scope = chosen_scope(catalog, _listed(run), _listed(env))
    asked = curve_to_plot(catalog, scope, metric, _listed(by), split, open_logs)
    warn_caller(asked.cautions)
    return paper_figure(asked.curve, width)


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())
