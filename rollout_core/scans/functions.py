"""Scans that are the user's own Python functions, named on the command line."""

import inspect
import pkgutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rollout_core.annotations.scans import Definition, ScanAnswer
from rollout_core.episode import Episode
from rollout_core.errors import UsageError
from rollout_core.paths import allow_imports_from_here
from rollout_core.runs.plan import Choices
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


def load_function(source: str, choices: Choices | None = None, tokenizer: str | None = None) -> ScanFunction:
    """`source` is `module:attribute`. An edit to its file makes a new version of the scan.

    So do other `choices` and another `tokenizer`, which change an episode and leave its key as it is.
    """
    if ":" not in source:
        raise UsageError(f"a scan's function is written module:attribute, not {source!r}")
    allow_imports_from_here()
    try:
        function = pkgutil.resolve_name(source)
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot load {source}: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise UsageError(f"{source} is not a function from an episode to a value")
    module = pkgutil.resolve_name(source.partition(":")[0])
    files = dict.fromkeys(filter(None, map(_file_of, (module, inspect.unwrap(function)))))
    reading = (*(choices.words() if choices else ()), *tokenizer_flags(tokenizer))
    code = digest(*map(_code_as_imported, files))
    return ScanFunction(Definition("function", source, source=code, reading=reading), function)


def tokenizer_flags(tokenizer: str | None) -> tuple[str, ...]:
    return (f"--tokenizer={tokenizer}",) if tokenizer else ()


def _file_of(value: Any) -> str | None:
    try:
        return inspect.getfile(value)
    except TypeError:
        return None


@cache
def _code_as_imported(file: str) -> bytes:
    """Read once, since a server goes on running the code that it imported, however the file is edited."""
    try:
        return Path(file).read_bytes()
    except OSError:
        return b""
