"""Results that last as long as their catalog, so that a pass over every episode is made once."""

import functools
import weakref
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from rollout_core.catalog.catalog import Catalog

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
OfCatalog = Callable[Concatenate[Catalog, Arguments], Result]


def per_catalog(kept: int) -> Callable[[OfCatalog[Arguments, Result]], OfCatalog[Arguments, Result]]:
    """Remember a function's last `kept` results. They are shared, so read-only, and hold no catalog."""

    def decorate(function: OfCatalog[Arguments, Result]) -> OfCatalog[Arguments, Result]:
        caches: weakref.WeakKeyDictionary[Catalog, Any] = weakref.WeakKeyDictionary()

        def new_cache(catalog: "weakref.ref[Catalog]") -> Any:
            def call(*args: Any, **kwargs: Any) -> Result:
                return function(cast(Catalog, catalog()), *args, **kwargs)

            return functools.lru_cache(kept)(call)

        @functools.wraps(function)
        def remembered(catalog: Catalog, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            if catalog not in caches:
                caches[catalog] = new_cache(weakref.ref(catalog))
            return cast(Result, caches[catalog](*args, **kwargs))

        return remembered

    return decorate
