"""Formats from outside, named at launch or by an entry point. Whatever one does wrong costs one line."""

import contextlib
import functools
import os
import pkgutil
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rollout_core.errors import UsageError
from rollout_core.formats.format import Format
from rollout_core.formats.row_format import RowFormat
from rollout_core.paths import allow_imports_from_here
from rollout_core.text import one_line, shorten
from rollout_core.values import digest

ENTRY_POINT_GROUP = "rollout_lens.formats"
_VARIABLE = "ROLLOUT_LENS_FORMATS"


class Plugins(NamedTuple):
    formats: tuple[Format, ...]
    stamps: tuple[str, ...]  # of their modules' source, so that an edit retires the cache
    faults: tuple[tuple[str, str], ...]  # a plug-in's name, and what is wrong with it


def use_formats(specs: Sequence[str]) -> None:
    """Add formats, each as module:attribute, to this process and to all that it starts."""
    for spec in specs:
        if ":" not in spec:
            raise UsageError(f"cannot load --formats {spec}: write module:attribute")
    if specs:
        os.environ[_VARIABLE] = ",".join(dict.fromkeys([*named_specs(), *specs]))


def load_plugins() -> Plugins:
    return _loaded(named_specs())


def failure_text(error: BaseException) -> str:
    return shorten(one_line(f"{type(error).__name__}: {error}"), 200)


def named_specs() -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, os.environ.get(_VARIABLE, "").split(","))))


@functools.cache
def _loaded(specs: tuple[str, ...]) -> Plugins:
    if specs:
        allow_imports_from_here()
    loaders: list[tuple[str, Callable[[], Any]]] = [
        (spec, functools.partial(pkgutil.resolve_name, spec)) for spec in specs
    ]
    loaders += _entry_points()
    if not loaders:
        return Plugins((), (), ())
    from rollout_core.formats.plugin_reader import as_format

    found: dict[RowFormat, Format] = {}
    faults = []
    for name, load in loaders:
        try:
            for plugin in _as_row_formats(load()):
                found[plugin] = as_format(plugin)
                faults += [(name, cause) for cause in _trial(plugin)]
        except (Exception, SystemExit) as error:
            faults.append((name, f"this format plug-in was left out ({failure_text(error)})"))
    return Plugins(tuple(found.values()), tuple(map(_source_stamp, found)), tuple(faults))


def _entry_points() -> list[tuple[str, Callable[[], Any]]]:
    # Asking importlib.metadata takes a tenth of a second, and few people have any.
    if not any(
        ENTRY_POINT_GROUP.encode() in text for folder in sys.path for text in _entry_point_files(folder)
    ):
        return []
    from importlib.metadata import entry_points

    return [(point.name, point.load) for point in entry_points(group=ENTRY_POINT_GROUP)]


def _entry_point_files(folder: str) -> Iterator[bytes]:
    with contextlib.suppress(OSError):
        for name in os.listdir(folder or "."):  # noqa: PTH208
            if name.endswith("-info"):
                with contextlib.suppress(OSError):
                    yield Path(folder, name, "entry_points.txt").read_bytes()


def _as_row_formats(value: Any) -> list[RowFormat]:
    plugins = value if type(value) in (list, tuple) else [value]
    if not plugins or not all(isinstance(plugin, RowFormat) for plugin in plugins):
        raise TypeError("it must be a RowFormat, or a list of them")
    for plugin in plugins:
        if not (isinstance(plugin.name, str) and callable(plugin.matches) and callable(plugin.to_episode)):
            raise TypeError("a RowFormat takes a name and two functions")
    return list(plugins)


def _trial(plugin: RowFormat) -> Iterator[str]:
    """A test that fails is taken for a no, so one that always does would otherwise go unnoticed."""
    try:
        plugin.matches({})
    except LookupError:
        pass
    except (Exception, SystemExit) as error:
        yield f"this format plug-in's test fails on an empty row ({failure_text(error)})"


def _source_stamp(plugin: RowFormat) -> str:
    sources = []
    for function in (plugin.matches, plugin.to_episode):
        module = sys.modules.get(getattr(function, "__module__", None) or "")
        with contextlib.suppress(OSError):
            sources.append(Path(getattr(module, "__file__", None) or "").read_bytes())
    return digest(*sources)
