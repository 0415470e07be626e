"""What the keys do in a list: move through it, and label on the way."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from rollout_core.analysis.listing import EpisodeList
from rollout_core.analysis.opened import id_named, lasting_name, open_named
from rollout_core.annotations import labels
from rollout_core.catalog.catalog import Catalog
from rollout_core.errors import LensError
from rollout_core.ui.episodes import labelling
from rollout_core.ui.episodes.address import change, opening
from rollout_core.ui.episodes.bookmark import ReadingPlace


@dataclass
class ListWalker:
    """It may be given several presses before the page is drawn again, so the URL says where it is."""

    catalog: Catalog
    listing: EpisodeList
    bookmark: ReadingPlace

    def __call__(self, key: str, *arguments: Any) -> None:
        match key, arguments:
            case "j" | "k", ():
                self._move(1 if key == "j" else -1)
            case "y" | "n", ():
                self._label(value=key == "y")
            case "u", ():
                if done := labelling.undo():
                    change(opening(done.episode))
            case "note", () | (int(),):
                labelling.begin_note(self._name, *arguments or [None])
            case "remove", (str() | None as name, int() | None as message):
                labelling.save(labels.Label(self._key(), name, message=message), self._name, "a removal")

    def neighbour(self, direction: int) -> str:
        """Its name, or nothing at the end. From an episode outside the list, both ways lead back into it."""
        here = self.listing.position_of(id_named(self.catalog, self._name))
        position = self.bookmark.position if here is None else here + direction
        within = 0 <= position < len(self.listing.ids)
        return lasting_name(self.catalog, int(self.listing.ids[position])) if within else ""

    @property
    def _name(self) -> str:
        return st.query_params.get("episode") or self.bookmark.name

    def _key(self) -> str:
        return open_named(self.catalog, self._name).episode.key

    def _move(self, direction: int) -> None:
        if name := self.neighbour(direction):
            change(opening(name))

    def _label(self, *, value: bool) -> None:
        labelling.require_writing()
        if not (name := st.query_params.get("label")):
            raise LensError("Nothing was labelled: first type a name under “Label as”.")
        labelling.give(self._key(), name, value, self._name)
        self._move(1)
