"""The environments that can be probed: ours, installed plug-ins, and those named at launch."""

import difflib
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

from rollout_core.envs import shop, sokoban
from rollout_core.envs.adapters import gymnasium_text, reasoning_tasks, shop_original, text_arena
from rollout_core.envs.protocol import EnvSpec
from rollout_core.errors import UsageError
from rollout_core.paths import allow_imports_from_here

ENTRY_POINT_GROUP = "rollout_lens.environments"
DEFAULT_ENV = "PD"
SOURCE_FORMS = "module:attribute, gymnasium:ID, textarena:ID, reasoning_gym, shop_rlve or ecom_rlve"
BUILT_IN = {spec.id: spec for spec in (*shop.SPECS, sokoban.SPEC)}
_ADAPTERS = {"gymnasium": gymnasium_text.load_specs, "textarena": text_arena.load_specs}


@dataclass(frozen=True, kw_only=True)
class Registry:
    specs: Mapping[str, EnvSpec]
    collections: Mapping[str, Sequence[str]]
    sources: Sequence[str] = ()  # as given to `--envs`
    faults: Sequence[str] = ()  # plug-ins that could not be loaded
    edited: Callable[[], list[str]] = list  # names the source files that have changed since it was loaded

    def select(self, names: str) -> list[EnvSpec]:
        """The environments meant by an id, a collection, `all`, or a comma list of those."""
        words = [names] if names in self.collections else [word.strip() for word in names.split(",")]
        if "all" in map(str.lower, words):
            return list(self.specs.values())
        chosen = [self.one(member) for word in words for member in self._members(word) or [word]]
        return list({spec.id: spec for spec in chosen}.values())

    def one(self, name: str) -> EnvSpec:
        # Someone who adds the original shop and asks for PD means its PD, not ours.
        qualified = [env for env in self.specs if env.rpartition("/")[2] == name != env]
        exact = [name] if name in self.specs else []
        folded = [env for env in self.specs if name.lower() in (env.lower(), env.rpartition("/")[2].lower())]
        matches = qualified or exact or folded
        if len(matches) > 1:
            raise UsageError(f"{name} could be {' or '.join(matches)}")
        if not matches:
            raise UsageError(self._unknown(name))
        return self.specs[matches[0]]

    def names_many(self, names: str) -> bool:
        return "," in names or names.strip().lower() == "all" or bool(self._members(names.strip()))

    def _members(self, name: str) -> Sequence[str]:
        return (
            () if name in self.specs else self.collections.get(name, self.collections.get(name.upper(), ()))
        )

    def _unknown(self, name: str) -> str:
        if self.names_many(name):
            return f"{name} names several environments, and one is needed here"
        known = {env.rpartition("/")[2].lower(): env for env in (*self.collections, *self.specs)}
        if near := difflib.get_close_matches(name.lower(), known, n=1):
            return f"unknown environment {name!r}: did you mean {known[near[0]]}?"
        listed = list(self.specs)
        more = f" and {len(listed) - 12} more" if len(listed) > 12 else ""
        return f"unknown environment {name!r}: choose from {', '.join(listed[:12])}{more}"


def load_registry(sources: Sequence[str] = ()) -> Registry:
    """In this process. Commands and the page use `isolation.remote.load_isolated`."""
    specs = dict(BUILT_IN)
    collections: dict[str, Sequence[str]] = dict(shop.COLLECTIONS)
    faults = []
    for plugin in entry_points(group=ENTRY_POINT_GROUP):
        try:
            specs |= _new_ids(_as_specs(plugin.load()), specs)
        except Exception as error:
            faults.append(f"the plug-in {plugin.name} was left out: {type(error).__name__}: {error}")
    for source in dict.fromkeys(sources):
        try:
            added = _new_ids(_load(source), specs)
        except Exception as error:
            cause = error if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
            raise UsageError(f"cannot load --envs {source}: {cause}") from error
        specs |= added
        collections[source] = list(added)
    return Registry(specs=specs, collections=collections, sources=tuple(sources), faults=faults)


def versions_of(specs: Iterable[EnvSpec]) -> dict[tuple[str, int], EnvSpec]:
    return {(spec.id, each.version): each for spec in specs for each in (*spec.earlier, spec)}


def _load(source: str) -> list[EnvSpec]:
    allow_imports_from_here()
    if source == "reasoning_gym":
        return reasoning_tasks.load_specs()
    if source in shop_original.CLASSES:
        return shop_original.load_specs(source)
    package, _, names = source.partition(":")
    if not names:
        raise UsageError(f"write {SOURCE_FORMS}")
    if package in _ADAPTERS:
        return _ADAPTERS[package](names)
    return _as_specs(pkgutil.resolve_name(source))


def _as_specs(value: object) -> list[EnvSpec]:
    if callable(value):
        value = value()
    specs: list[Any] = list(value) if isinstance(value, Iterable) else [value]
    if not specs or not all(isinstance(spec, EnvSpec) for spec in specs):
        raise UsageError("it must be an EnvSpec, a list of them, or a function that returns either")
    return specs


def _new_ids(specs: Sequence[EnvSpec], taken: Mapping[str, EnvSpec]) -> dict[str, EnvSpec]:
    added: dict[str, EnvSpec] = {}
    for spec in specs:
        # A plug-in may also be named at launch.
        if taken.get(spec.id, spec) != spec or spec.id in added:
            raise UsageError(f"the id {spec.id} is already taken")
        if "," in spec.id or spec.id.strip() != spec.id or spec.id.lower() in ("", "all"):
            raise UsageError(f"{spec.id!r} cannot be an id, since --env could not name it")
        added[spec.id] = spec
    return added
