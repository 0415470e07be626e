"""What the page is about: the runs, environments and split, and whether seeds make methods."""

from typing import NamedTuple

import streamlit as st

from rollout_core.analysis.methods import has_seeds
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.splits import by_split, split_title
from rollout_core.ui import notices, url
from rollout_core.ui.folders import results_among
from rollout_core.ui.scope import choose_envs, choose_runs, without_probes
from rollout_core.ui.view import View, current_view

_CHOICES_WITHIN = ("a", "b", "of", "at")
_ALL_SPLITS = "all"


class PageScope(NamedTuple):
    scope: Scope
    chosen: Scope  # before a split was picked from it
    by_method: bool
    hides_probes: bool = False  # saved ones, since no runs were chosen


def choose(view: View) -> PageScope:
    """A control shows only where the data give it a use."""
    chosen = scope = Scope(choose_runs(view, _CHOICES_WITHIN), choose_envs(view))
    if not set(chosen.runs) <= set(view.catalog.runs):
        return PageScope(scope, chosen, False)
    splits = view.snapshot.compute(by_split, chosen)
    if len(splits) > 1:
        # Saved probes have no split, and must not be what a folder of training runs opens on.
        splits = dict(sorted(splits.items(), key=lambda item: not results_among(item[1].runs)))
        titles = {split: split_title(split) for split in splits} | {_ALL_SPLITS: "All"}
        scope = splits.get(_switch("Split", "split", titles), chosen)
    lines = {"method": "Methods", "run": "Runs"}
    by_method = has_seeds(view.catalog, scope) and _switch("Lines", "by", lines) == "method"
    shown = scope if chosen.runs else without_probes(view, scope)
    return PageScope(shown, chosen, by_method, hides_probes=shown != scope)


def _switch(label: str, name: str, titles: dict[str, str]) -> str:
    """`titles` are by the URL's value, beginning with the default."""
    asked = st.query_params.get(name, "")
    value = asked if asked in titles else next(iter(titles))
    if asked and asked != value and not current_view().partial:
        notices.warning(f"{label}: the link asks for “{asked}”, which is not here.")
    st.segmented_control(
        label,
        list(titles),
        default=value,
        required=True,
        format_func=titles.__getitem__,
        **url.bind(name, value, lambda chosen: url.write(name, chosen, _CHOICES_WITHIN)),
    )
    return value
