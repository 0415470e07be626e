"""A catalog, with the results that were lately computed from it. Every browser shares them."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from rollout_core.catalog.catalog import Catalog

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_RESULTS_KEPT = 48  # the largest hold one number for each episode


class _Remembered:
    """One result. Whoever asks while it is being computed waits for it, and does not compute it again."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.is_ready = False
        self.rests_on_providers = False
        self.value: Any = None


class Snapshot:
    def __init__(self, version: int, catalog: Catalog) -> None:
        self.version = version
        self.catalog = catalog
        self._results: OrderedDict[Hashable, _Remembered] = OrderedDict()
        self._looking = threading.Lock()

    def compute(
        self,
        function: Callable[Concatenate[Catalog, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """`function(catalog, ...)`, remembered. Arguments must hash; results are shared, so read-only."""
        result, provided = self._slot((function, args, tuple(kwargs.items()))), self.catalog.provided
        with result.lock:
            if not result.is_ready:
                uses = provided.uses
                result.value = function(self.catalog, *args, **kwargs)
                result.rests_on_providers, result.is_ready = provided.uses != uses, True
            provided.uses += result.rests_on_providers  # so that a result built on this one is marked too
        return cast(Result, result.value)

    def with_current_providers(self) -> "Snapshot":
        """This snapshot or, after a new label or scan answer, one that has forgotten what rested on those."""
        catalog = self.catalog.with_current_providers()
        if catalog is self.catalog:
            return self
        newer = Snapshot(self.version, catalog)
        if catalog.columns is self.catalog.columns:
            with self._looking:
                kept = {key: r for key, r in self._results.items() if r.is_ready and not r.rests_on_providers}
            newer._results.update(kept)
        return newer

    def _slot(self, key: Hashable) -> _Remembered:
        with self._looking:
            result = self._results.setdefault(key, _Remembered())
            self._results.move_to_end(key)
            if len(self._results) > _RESULTS_KEPT:
                self._results.popitem(last=False)
            return result
