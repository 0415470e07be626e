"""The report's sections, from the same functions as the pages."""

import contextlib
from collections.abc import Iterator
from importlib import resources

import numpy as np
from plotly.offline import get_plotlyjs

from rollout_core.analysis.methods import lasts_of, sides_of
from rollout_core.analysis.metrics import REWARD, SUCCESS, values_of
from rollout_core.analysis.recorded import disagreements
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.wording import method_notes
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.episodes import fetch_episode
from rollout_core.errors import ReadError
from rollout_core.figures.style import pens_of
from rollout_core.figures.trainer_logs import overview_figures
from rollout_core.report import findings, standings
from rollout_core.report.parts import bullets, escaped, figure_html
from rollout_core.runs.plan import Checkpoint
from rollout_core.text import count_of, number
from rollout_core.trainer_logs.curves import TrainerCurves
from rollout_core.transcript.html import episode_html, stylesheet

_MOST_RUNS_WITH_EXAMPLES = 4
# Whatever a dump's text might make of the page, the browser then fetches nothing for it.
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"


def report_html(catalog: Catalog, scope: Scope, title: str, logs: TrainerCurves | None = None) -> str:
    style = resources.files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    sections = (
        _opening(catalog, scope, title),
        standings.curves(catalog, scope),
        standings.leaderboards(catalog, scope),
        standings.between_methods(catalog, scope),
        standings.first_to_last(catalog, scope),
        _logged(catalog, scope, logs) if logs else (),
        findings.top_changes(catalog, scope),
        findings.findings(catalog, scope, logs),
        _examples(catalog, scope),
    )
    return "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            escaped("title", f"{title} · Rollout Lens"),
            f"<style>{style}{stylesheet()}</style><script>{get_plotlyjs()}</script></head><body>",
            *(piece for section in sections for piece in section),
            "</body></html>",
        ]
    )


def _opening(catalog: Catalog, scope: Scope, title: str) -> Iterator[str]:
    runs, episodes = scope.runs or catalog.runs, int(scope.mask(catalog).sum())
    counts = {"run": len(runs), "checkpoint": len(scope.checkpoints(catalog)), "episode": episodes}
    about = ", ".join(count_of(count, noun) for noun, count in counts.items())
    yield escaped("h1", title)
    within = f" in {', '.join(scope.envs)}" if scope.envs else ""
    yield escaped("p", f"A Rollout Lens report on {about}{within}.")
    yield escaped("p", " ".join(method_notes(catalog, runs)), "note")
    yield bullets([*catalog.plan.warnings(scope.runs), *disagreements(catalog, scope)], "warnings")


def _logged(catalog: Catalog, scope: Scope, logs: TrainerCurves) -> Iterator[str]:
    if figures := overview_figures(logs, scope.runs, pens_of(catalog)):
        yield escaped("h2", "The trainer's own curves")
    for title, figure in figures:
        yield escaped("h3", title)
        yield figure_html(figure)
    yield bullets(logs.warnings(), "warnings")


def _examples(catalog: Catalog, scope: Scope) -> Iterator[str]:
    lasts = [side.name for side in lasts_of(sides_of(catalog, scope, by_method=False))]
    yield escaped("h2", "Example episodes")
    yield escaped(
        "p",
        "Each run's first success and failure at its last whole step, or its extremes of reward.",
        "note",
    )
    if len(lasts) > _MOST_RUNS_WITH_EXAMPLES:
        yield escaped("p", f"These are the first {_MOST_RUNS_WITH_EXAMPLES} of {len(lasts):,} runs.", "note")
    for checkpoint in lasts[:_MOST_RUNS_WITH_EXAMPLES]:
        for episode_id in _example_ids(catalog, scope, checkpoint):
            with contextlib.suppress(ReadError):  # the file has changed, and the report does without it
                episode = fetch_episode(catalog, episode_id)
                outcome = {True: "success", False: "failure", None: "success unknown"}[episode.success]
                name = f"{episode.dump}:{episode.index}"
                label = f"{checkpoint}: {outcome}, reward {number(episode.reward)} ({name})"
                yield f'<details class="example">{escaped("summary", label)}{episode_html(episode)}</details>'


def _example_ids(catalog: Catalog, scope: Scope, checkpoint: Checkpoint) -> list[int]:
    ids = scope.ids_at(catalog, checkpoint)
    for metric in (SUCCESS, REWARD):
        values = values_of(catalog, metric)[ids]
        if not np.isnan(values).all():
            return list(dict.fromkeys(ids[[np.nanargmax(values), np.nanargmin(values)]].tolist()))
    return [int(episode_id) for episode_id in ids[:1]]
