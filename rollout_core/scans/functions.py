"""Scans that are the user's own Python functions, named on the command line."""

import inspect
import pkgutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rollout_core.annotations.scans import Definition, ScanAnswer
from rollout_core.episode import Episode
from rollout_core.errors import UsageError
from rollout_core.text import encodable, shorten
from rollout_core.values import as_number, digest

_LONGEST_TEXT = 200


class ScanFunction(NamedTuple):
    definition: Definition
    call: Callable[[Episode], Any]

    def answer(self, episode: Episode) -> ScanAnswer:
        try:
            value = self.call(episode)
        except (Exception, SystemExit) as error:
            cause = f"{self.definition.text} raised {type(error).__name__}: {error}"
            return ScanAnswer("failed", reason=shorten(cause, 400))
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, str):
            return ScanAnswer("answered", encodable(shorten(value, _LONGEST_TEXT)))
        if isinstance(value, bool):
            return ScanAnswer("answered", value)
        if value is None or isinstance(value, int | float):
            number = as_number(value)
            return ScanAnswer("unclear") if number is None else ScanAnswer("answered", number)
        cause = f"{self.definition.text} returned a {type(value).__name__}, not a bool, number, str or None"
        return ScanAnswer("failed", reason=cause)


def load_function(source: str) -> ScanFunction:
    """`source` is `module:attribute`. An edit to that module's file makes a new version of the scan."""
    if ":" not in source:
        raise UsageError(f"a scan's function is written module:attribute, not {source!r}")
    # As with `python -m`, a module in the working folder can be named; it never shadows an installed one.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        function = pkgutil.resolve_name(source)
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot load {source}: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise UsageError(f"{source} is not a function from an episode to a value")
    code = b""
    with suppress(OSError, TypeError):
        code = Path(inspect.getfile(pkgutil.resolve_name(source.partition(":")[0]))).read_bytes()
    return ScanFunction(Definition("function", source, source=digest(code)), function)
