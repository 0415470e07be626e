"""The installed formats: each module here that has a `FORMAT`, and the plug-ins."""

import functools
import importlib
import pkgutil
from pathlib import Path

from rollout_core.formats.format import Format
from rollout_core.formats.plugins import Plugins, load_plugins

# Raise this when shared code (containers, dialects, values) changes what is read: it retires the cache.
SHARED_VERSION = 5


@functools.cache
def built_in_formats() -> tuple[Format, ...]:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if not module.ispkg]
    modules = [importlib.import_module(f"{__package__}.{name}") for name in names]
    return tuple(module.FORMAT for module in modules if hasattr(module, "FORMAT"))


def installed_formats() -> tuple[Format, ...]:
    """In the order in which they are asked to claim a file."""
    return _ordered(load_plugins())


@functools.cache
def _ordered(plugins: Plugins) -> tuple[Format, ...]:
    formats = (*plugins.formats, *built_in_formats())
    return tuple(sorted(formats, key=lambda format: (-format.priority, format.name)))
