"""The episodes whose wording is read: all of them, or whole groups drawn from every checkpoint."""

from typing import NamedTuple

import numpy as np

from rollout_core.analysis.behaviour.contrast import NEITHER
from rollout_core.analysis.behaviour.panel import Panel
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats, Ints, Mask, positions_by_code
from rollout_core.catalog.episodes import fetch_episodes
from rollout_core.errors import ReadError
from rollout_core.garbage import collector_paused
from rollout_core.measures.measures import kept_wording
from rollout_core.measures.text_measures import LONGEST_WORDING, wording_of
from rollout_core.measures.word_codes import stirred

SIDES_CHARACTERS = 5_000_000  # of the model's own, on both sides together
HISTORY_CHARACTERS = 4_000_000  # at the other checkpoints

_EPISODE_COST = 300  # characters; fetching an episode takes as long as measuring so many
_FEWEST_CLUSTERS = 3  # at a checkpoint
_FEWEST_IN_ALL = 80  # clusters: among long episodes, fewer could show only the grossest change


class TextSample(NamedTuple):
    """The sides' episodes come first, problem by problem."""

    positions: Ints  # in the panel
    texts: list[str]
    prompts: list[str]
    on_sides: int  # how many
    of_sides: int  # their episodes with text, drawn or not
    of_all: int
    faults: list[str]


def text_sample(panel: Panel) -> TextSample:
    lengths = panel.gather(lambda evidence: evidence.columns.length)
    has_text, on_a_side = ~np.isnan(lengths), panel.side != NEITHER
    cost = np.minimum(np.nan_to_num(lengths), LONGEST_WORDING) + _EPISODE_COST
    at_sides = np.isin(panel.checkpoint, np.unique(panel.checkpoint[on_a_side]))
    drawn = np.concatenate(
        [
            _drawn(panel, cost, has_text & at_sides, SIDES_CHARACTERS),
            _drawn(panel, cost, has_text & ~at_sides, HISTORY_CHARACTERS),
        ]
    )
    wording: dict[int, tuple[str, str]] = {}
    faults: list[str] = []
    with collector_paused():
        for catalog, positions in panel.by_catalog(drawn):
            for _, own in positions_by_code(catalog.columns.dump[panel.ids[positions]]):
                try:
                    read = zip(
                        positions[own].tolist(), _read(catalog, panel.ids[positions[own]]), strict=True
                    )
                    wording |= {
                        position: (said, prompt) for position, (said, prompt) in read if said is not None
                    }
                except ReadError as error:
                    faults.append(f"Its wording is not read: {error}")
    positions = np.array(list(wording), dtype=np.int64)
    positions = positions[np.lexsort((positions, panel.problem[positions], ~on_a_side[positions]))]
    ordered = [wording[position] for position in positions.tolist()]
    return TextSample(
        positions,
        [said for said, _ in ordered],
        [prompt for _, prompt in ordered],
        int(on_a_side[positions].sum()),
        int((on_a_side & has_text).sum()),
        int(has_text.sum()),
        faults,
    )


def _drawn(panel: Panel, cost: Floats, among: Mask, budget: float) -> Ints:
    """The same share of each checkpoint's clusters, whatever their own lengths. The draw never varies."""
    positions = np.flatnonzero(among)
    total = float(cost[positions].sum())
    if total <= budget:
        return positions
    share = max(
        budget / total, min(_FEWEST_IN_ALL / len(np.unique(panel.cluster[positions])), 3 * budget / total)
    )
    drawn, turns = [], [0] * (NEITHER + 1)
    for _, own in positions_by_code(panel.checkpoint[positions]):
        members = positions[own]
        # The nth checkpoints of A and B draw the same problems, which pairs them, and the others draw afresh.
        side = int(panel.side[members].min())
        turns[side] += 1
        lots = stirred(stirred(panel.problem[members].astype(np.uint64) + np.uint64(turns[side] << 32)))
        distinct = np.unique(lots)
        count = min(max(round(share * len(distinct)), _FEWEST_CLUSTERS), len(distinct))
        drawn.append(members[lots <= distinct[count - 1]])
    return np.concatenate(drawn)


def _read(catalog: Catalog, ids: Ints) -> list[tuple[str | None, str]]:
    """The episodes are those of one dump."""
    dump = catalog.dumps[catalog.columns.dump[ids[0]]]
    try:
        kept = kept_wording(dump, catalog.columns.position[ids])
    except ReadError as error:
        raise ReadError(f"{dump.file.name}: {error}") from None
    return kept or [wording_of(episode) for episode in fetch_episodes(catalog, ids.tolist())]
