"""The filters of a list of episodes, and the list that they give: one way for the page and for `export`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rollout_core.analysis import listing
from rollout_core.analysis.fates import fate_mask
from rollout_core.analysis.listing import Column, EpisodeList, Selection
from rollout_core.analysis.matches import Search, Searched, Share, matching_share, run_search
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import NONE, Mask
from rollout_core.catalog.search import Query
from rollout_core.index.workers import Progress
from rollout_core.runs.conditions import column_named_in
from rollout_core.text import count_of

# `function(catalog, *arguments)`, which a page remembers.
Compute = Callable[..., Any]


class Filters(NamedTuple):
    """An empty field sets no limit."""

    place: Selection = Selection()
    outcome: str = ""
    conditions: tuple[str, ...] = ()
    signal: str = ""
    fate: str = ""
    query: Query | None = None
    sort: str = ""  # a column's name, after a minus for descending


class Filtered(NamedTuple):
    listing: EpisodeList
    sort: str  # as in `Filters`, with the default filled in
    extra_columns: dict[str, Column]  # by their names in `sort`
    share: Share | None  # of the search
    faults: list[str]  # dumps that could not be searched
    left_out: list[str]  # says how many episodes a condition on a label or a scan could not judge


def apply_filters(
    catalog: Catalog,
    filters: Filters,
    compute: Compute | None = None,
    progress: Progress = lambda done, total: None,
) -> Filtered:
    """Raises `UsageError` for a filter that cannot be applied."""
    compute = compute or (lambda function, *arguments: function(catalog, *arguments))
    masks = _masks(filters, compute)
    extra: dict[str, Column] = {}
    if filters.signal:
        from rollout_core.analysis.health import signal_episodes

        key = filters.signal, filters.place.scope
        extra["signal"] = Column(key, *compute(signal_episodes, *key))
        masks.append(~np.isnan(extra["signal"].values))
    share, faults, order = None, [], None
    if filters.query:
        matched, faults = compute(run_search, Search(filters.query, filters.place, progress))
        share = compute(matching_share, Searched.of(filters.query, listing.all_of(masks), matched))
        masks.append(matched == 1)
    sort = filters.sort if extra or filters.sort.removeprefix("-") != "signal" else ""
    sort = sort or ("-signal" if extra else "")
    if name := sort.removeprefix("-"):
        column = extra.get(name) or compute(listing.column_of, name)
        order = compute(listing.sort_order, column, sort != name)
        if name not in listing.OWN_COLUMNS:
            extra[name] = column
    left_out = [line for text in filters.conditions for line in compute(_unjudged, text, filters.place)]
    return Filtered(listing.listing(catalog, masks, order), sort, extra, share, faults, left_out)


def filter_words(filters: Filters) -> list[str]:
    """The flags of `export` that give the same list."""
    place, query = filters.place, filters.query or Query("")
    flags = {
        "run": place.scope.runs,
        "step": place.steps,
        "env": place.scope.envs,
        "split": [place.split],
        "dump": [place.dump],
        "problem": [place.problem],
        "outcome": [filters.outcome],
        "where": filters.conditions,
        "signal": [filters.signal],
        "fate": [filters.fate],
        "search": [query.text],
        "role": [query.role],
        "sort": [filters.sort],
    }
    words = []
    for name, values in flags.items():
        for value in filter(None, values):
            words += [f"--{name}={value}"] if value.startswith("-") else [f"--{name}", value]
    return words + ["--regex"] * query.regex + ["--ignore-case"] * query.ignore_case


def _masks(filters: Filters, compute: Compute) -> list[Mask]:
    masks = [compute(listing.place_mask, filters.place)]
    masks += (compute(listing.condition_mask, text) for text in filters.conditions)
    if filters.outcome:
        masks.append(compute(listing.outcome_mask, filters.outcome))
    if filters.fate:
        masks.append(compute(fate_mask, filters.fate, filters.place.scope))
    return masks


def _unjudged(catalog: Catalog, condition: str, place: Selection) -> list[str]:
    """A scan of a sample would otherwise pass for a count among all."""
    column = column_named_in(condition, catalog.column_kinds)
    if not catalog.provided.offers(column):
        return []
    chosen = listing.place_mask(catalog, place)
    unknown = int((catalog.categories(column).codes[chosen] == NONE).sum())
    episodes = count_of(int(chosen.sum()), "episode")
    return [f"{column} is unknown for {unknown:,} of {episodes}, which are left out"] * bool(unknown)
