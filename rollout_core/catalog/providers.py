"""Columns that come from elsewhere than the dumps, and hang on the episodes' keys."""

import functools
from collections.abc import Hashable, Mapping, Sequence
from typing import Protocol

import numpy as np

from rollout_core.annotations.columns import AnnotationColumns
from rollout_core.catalog.categories import Categories, categories_of
from rollout_core.catalog.codes import NONE, Ints
from rollout_core.catalog.keys import KeyIndex
from rollout_core.index.field_kinds import FieldKind
from rollout_core.values import Scalar


class ColumnProvider(Protocol):
    def version(self) -> Hashable:
        """Changes whenever a column does. It is asked on every run of a page, so it must be cheap."""

    def version_of(self, name: str) -> Hashable:
        """Changes whenever this column does."""

    def kinds(self) -> Mapping[str, FieldKind]:
        """Its columns, by their whole names, such as `label.rude`."""

    def values(self, name: str) -> Mapping[str, Scalar]:
        """A column's known values, by episode key."""


def installed_providers() -> tuple[ColumnProvider, ...]:
    return (AnnotationColumns(),)


def provided_kinds() -> dict[str, FieldKind]:
    return {name: kind for provider in installed_providers() for name, kind in provider.kinds().items()}


class ProvidedColumns:
    """The providers' columns at one version, placed on one catalog's episodes."""

    def __init__(
        self,
        providers: Sequence[ColumnProvider],
        keys: KeyIndex,
        episodes: int,
        earlier: "ProvidedColumns | None" = None,
    ) -> None:
        """`earlier`, of the same episodes, lends the columns that have not changed."""
        self._providers, self._keys, self._episodes = providers, keys, episodes
        self._version = [provider.version() for provider in providers]
        self._homes = {name: (p, kind) for p in providers for name, kind in p.kinds().items()}
        self._known: dict[str, tuple[Hashable, Ints, Categories]] = earlier._known if earlier else {}
        self._placed = functools.cache(self._place)
        self.uses = 0  # rises with every question, so that a caller can tell what rests on the answers

    def is_current(self) -> bool:
        return self._version == [provider.version() for provider in self._providers]

    def offers(self, name: str) -> bool:
        return name in self._homes

    def kinds(self) -> dict[str, FieldKind]:
        """The columns that say something of these episodes."""
        self.uses += 1
        return {name: kind for name, (_, kind) in self._homes.items() if len(self._placed(name)[0])}

    def categories(self, name: str) -> Categories:
        self.uses += 1
        ids, known = self._placed(name)
        codes = np.full(self._episodes, NONE)
        codes[ids] = known.codes
        return Categories(codes, known.values)

    def _place(self, name: str) -> tuple[Ints, Categories]:
        provider = self._homes[name][0]
        version, known = provider.version_of(name), self._known.get(name)
        if known is None or known[0] != version:
            by_key = provider.values(name)
            ids, positions = self._keys.find(list(by_key))
            values = list(by_key.values())
            known = self._known[name] = version, ids, categories_of(values[at] for at in positions.tolist())
        return known[1:]
