"""A search within a list of episodes, and its curve."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import xxhash

from rollout_core.analysis.curves import Curve, curve_of
from rollout_core.analysis.listing import Selection, place_mask
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats, Mask
from rollout_core.catalog.search import Matches, Query, search
from rollout_core.index.workers import Progress
from rollout_core.text import count_of


@dataclass(frozen=True)
class Search:
    """Equal whoever watches its progress, so that its result can be remembered."""

    query: Query
    place: Selection
    progress: Progress = field(default=lambda done, total: None, compare=False)


@dataclass(frozen=True)
class Searched:
    """The episodes that pass the other filters, under a key that stands for those and for the search."""

    key: object
    among: Mask = field(compare=False)
    matched: Floats = field(compare=False)
    decoded: bool = False  # whether responses held as ids were searched

    @classmethod
    def of(cls, query: Query, among: Mask, matched: Floats) -> "Searched":
        """The key rests on the episodes themselves, since a new label changes what a filter lets pass."""
        return cls(
            (query, xxhash.xxh3_128_digest(np.packbits(among).tobytes())),
            among,
            matched,
            bool(query.tokenizer),
        )


class Share(NamedTuple):
    matches: int
    searched: int
    without_text: int
    without_response: int  # searched, but only the prompt is text
    curve: Curve


def run_search(catalog: Catalog, job: Search) -> Matches:
    """Reads only the dumps that hold episodes of the place."""
    codes = np.flatnonzero(np.bincount(catalog.columns.dump[place_mask(catalog, job.place)]))
    return search(catalog, job.query, [catalog.dumps[code] for code in codes], job.progress)


def held_as_ids(catalog: Catalog) -> Mask:
    """The episodes whose response a search misses without a tokenizer."""
    columns = catalog.columns
    with_tensors = np.array([dump.info.traits.has_tensors for dump in catalog.dumps], dtype=bool)
    mask: Mask = with_tensors[columns.dump] & np.isnan(columns.length) & (columns.error != 1)
    return mask


def unsearched_warning(count: int) -> list[str]:
    words = f"in {count_of(count, 'episode')} only the prompt was searched; --tokenizer decodes the responses"
    return [words] * bool(count)


def matching_share(catalog: Catalog, searched: Searched) -> Share:
    values = np.where(searched.among, searched.matched, np.nan)
    has_text = ~np.isnan(values)
    sizes = np.bincount(catalog.columns.checkpoint[searched.among], minlength=len(catalog.checkpoints))
    curve = curve_of(catalog, "Episodes that match", values, rate=True)
    # An episode that the filters leave out is no part of its point, not even as an unknown.
    points = [
        point._replace(episodes=size, unknown=size - (point.episodes - point.unknown))
        for point in curve.points
        if (size := int(sizes[catalog.code_of(point.checkpoint)]))
    ]
    return Share(
        int(np.nansum(values)),
        int(has_text.sum()),
        int((searched.among & ~has_text).sum()),
        0 if searched.decoded else int((has_text & held_as_ids(catalog)).sum()),
        curve._replace(points=points),
    )
