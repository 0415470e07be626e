"""The Episodes page's address. docs/episodes.md lists the parameters, which keep working for good."""

from collections.abc import Sequence
from typing import NoReturn

import streamlit as st

from rollout_core.analysis.scope import Scope
from rollout_core.index.catalog import Catalog
from rollout_core.index.columns import Checkpoint
from rollout_core.ui.view import View

Parameters = dict[str, str | Sequence[str]]


def go_to(view: View, page: str, parameters: Parameters) -> NoReturn:
    # The sidebar's other parameters are bound to its widgets, so Streamlit carries those over itself.
    every = parameters | {"folder": st.query_params.get("folder", "")}
    given = {name: value for name, value in every.items() if value}
    st.switch_page(str(view.pages / f"{page}.py"), query_params=given)


def at_checkpoint(checkpoint: Checkpoint, scope: Scope) -> Parameters:
    return {
        "run": checkpoint.run,
        "step": "" if checkpoint.step is None else str(checkpoint.step),
        "env": scope.envs,
    }


def side_by_side(catalog: Catalog, pair: tuple[int, int]) -> Parameters:
    """Two episodes of one problem, over the list of all its episodes."""
    first, second = (episode_name(catalog, episode_id) for episode_id in pair)
    return {"problem": catalog.problems[catalog.columns.problem[pair[0]]], "episode": first, "versus": second}


def episode_name(catalog: Catalog, episode_id: int) -> str:
    """`<dump>:<index>`, which outlasts the catalog as an id does not."""
    dump = catalog.dumps[int(catalog.columns.dump[episode_id])]
    return f"{dump.found.name}:{catalog.columns.position[episode_id]}"
