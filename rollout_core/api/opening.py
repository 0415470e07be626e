"""Opening a path for a caller in Python."""

import os
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rollout_core.runs.plan import Choices, require_dumps

if TYPE_CHECKING:
    from rollout_core.catalog.catalog import Catalog

PathName = str | os.PathLike[str]


def open_with_warnings(path: PathName, choices: Choices) -> "Catalog":
    from rollout_core.catalog.catalog import open_catalog

    catalog = open_catalog([path], choices)
    require_dumps(catalog.plan, path)
    for warning in catalog.plan.warnings():
        warnings.warn(warning, stacklevel=3)
    return catalog


def warn_caller(lines: Iterable[str]) -> None:
    for line in lines:
        warnings.warn(line, stacklevel=3)


def paths_in(paths: PathName | Iterable[PathName]) -> Iterable[PathName]:
    return [paths] if isinstance(paths, str | os.PathLike) else paths
