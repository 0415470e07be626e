"""The Episodes page's address. docs/episodes.md lists the parameters, which keep working for good."""

from collections.abc import Sequence
from typing import NoReturn

import streamlit as st

from rollout_core.analysis.distributions import Distribution
from rollout_core.analysis.scope import Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.runs.plan import Checkpoint
from rollout_core.ui.view import View

Parameters = dict[str, str | Sequence[str]]

_BIN_SLACK = 1e-5  # a bin is named by its value to six digits


def go_to(view: View, page: str, parameters: Parameters) -> NoReturn:
    # The sidebar's other parameters are bound to its widgets, so Streamlit carries those over itself.
    every = parameters | {"folder": st.query_params.get("folder", "")}
    given = {name: value for name, value in every.items() if value}
    st.switch_page(str(view.pages / f"{page}.py"), query_params=given)


def open_checkpoint(
    view: View, checkpoint: Checkpoint, scope: Scope, narrower: Parameters | None = None
) -> NoReturn:
    """List a checkpoint's episodes in the scope's environments."""
    # The run's name alone would also list its checkpoints that do have a step.
    needs_step = checkpoint.step is not None or len(view.catalog.checkpoints_of([checkpoint.run])) > 1
    place: Parameters = {
        "run": checkpoint.run,
        "step": str(checkpoint.step) if needs_step else "",
        "env": scope.envs,
    }
    go_to(view, "episodes", place | (narrower or {}))


def within_bin(spread: Distribution, position: int) -> Parameters:
    name, edges = spread.metric.name, spread.edges.tolist()
    if not edges:  # a lone bin has no edge, yet needs a condition to leave out the unknown values
        value = float(spread.bins[0])
        return {"where": [f"{name} >= {value - _BIN_SLACK * max(abs(value), 1):.9g}"]}
    conditions = [f"{name} >= {edges[position - 1]!r}"] if position else []
    if position < len(edges):
        conditions.append(f"{name} < {edges[position]!r}")
    return {"where": conditions}


def side_by_side(catalog: Catalog, pair: tuple[int, int]) -> Parameters:
    """Two episodes of one problem, over the list of all its episodes."""
    first, second = (episode_name(catalog, episode_id) for episode_id in pair)
    return {"problem": catalog.problems[catalog.columns.problem[pair[0]]], "episode": first, "versus": second}


def episode_name(catalog: Catalog, episode_id: int) -> str:
    """`<dump>:<index>`, which outlasts the catalog as an id does not."""
    dump = catalog.dumps[int(catalog.columns.dump[episode_id])]
    return f"{dump.file.name}:{catalog.columns.position[episode_id]}"
