"""The page's settings. Like those of `ui.url`, each lives in the URL."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from rollout_core.envs.protocol import EnvSpec
from rollout_core.probe.record import axis_text, counts_things
from rollout_core.ui import notices, url
from rollout_core.ui.environments.bench import AXIS_PREFIX, Bench

TOP_LEVEL = 30
_TOP_LEVEL_OF_A_LINK = 500  # the longest curriculum reaches 312
_LARGEST_SEED = 2**52  # a browser holds no larger whole number exactly


def one_env(bench: Bench, **settings: Any) -> EnvSpec:
    ids = list(bench.registry.specs)
    default = ids.index(bench.default_envs[0])
    resets = ["policy", *override_parameters()]
    return bench.registry.specs[
        url.select("Environment", "env", ids, default=default, resets=resets, **settings)
    ]


def several_envs(bench: Bench, **settings: Any) -> list[EnvSpec]:
    registry, default = bench.registry, bench.default_envs
    hint = f"All {len(default)}" if len(default) == len(registry.specs) else ", ".join(default)
    options = list(dict.fromkeys([*registry.specs, *registry.collections]))
    names = url.several("Environments", "among", options, placeholder=hint, **settings) or default
    # Unlike the command line, the page lists full ids, so each means just what it says.
    ids = [
        env
        for name in names
        for env in ([name] if name in registry.specs else registry.collections.get(name, [name]))
    ]
    return [registry.specs.get(env) or registry.one(env) for env in dict.fromkeys(ids)]


def policy(bench: Bench, spec: EnvSpec, **settings: Any) -> str:
    offered = bench.policies(spec)
    default = next(name for name in ("heuristic", "oracle", "random") if name in offered)
    return url.select("Policy", "policy", offered, default=offered.index(default), **settings)


def top_level(spec: EnvSpec) -> int:
    return TOP_LEVEL if spec.max_difficulty is None else min(spec.max_difficulty, TOP_LEVEL)


def level(spec: EnvSpec, default: int = 3, **settings: Any) -> int:
    highest = _TOP_LEVEL_OF_A_LINK if spec.max_difficulty is None else spec.max_difficulty
    value = _whole("Level", "level", min(default, highest), 0, highest)
    top = max(top_level(spec), value)
    if top:
        bind(st.slider, "Level", "level", value, min_value=0, max_value=top, **settings)
    return value


def level_range(label: str, name: str, default_top: int, top: int, **settings: Any) -> range:
    low, high = 0, min(default_top, top)
    if (text := st.query_params.get(name)) is not None:
        match = re.fullmatch(r"(\d{1,6})-(\d{1,6})", text)
        if match and int(match[1]) <= int(match[2]) <= top:
            low, high = int(match[1]), int(match[2])
        else:
            notices.warning(f"{label}: “{text}” is not within 0-{top}. This is {low}-{high}.")
    if top:
        bind(st.slider, label, name, (low, high), min_value=0, max_value=top, **settings)
    return range(low, high + 1)


def count(label: str, name: str, default: int, most: int, least: int = 1, **settings: Any) -> int:
    value = _whole(label, name, default, least, most)
    bind(st.number_input, label, name, value, min_value=least, max_value=most, **settings)
    return value


def seed() -> int:
    return count("Seed", "seed", 42, _LARGEST_SEED, least=0, width=130)


def override_parameters() -> list[str]:
    return [name for name in st.query_params if name.startswith(AXIS_PREFIX)]


def overrides(spec: EnvSpec) -> dict[str, float]:
    """Those of the URL that this environment can take."""
    axes = {axis.name: axis for axis in spec.axes}
    found: dict[str, float] = {}
    for parameter in override_parameters():
        name, text = parameter.removeprefix(AXIS_PREFIX), st.query_params[parameter]
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        axis = axes.get(name)
        within = axis and axis.bounds and axis.bounds[0] <= value <= axis.bounds[1]
        whole = axis is not None and counts_things(spec, axis)
        if within and (value.is_integer() or not whole):
            found[name] = int(value) if whole else value
        else:
            notices.warning(f"{spec.id} cannot take {name} = {text}, so that override is not applied.")
    return found


def show_overrides(applied: Mapping[str, float]) -> None:
    if not applied:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container():
            notices.info(
                "Overridden: " + ", ".join(f"{name} = {axis_text(x)}" for name, x in applied.items())
            )
        st.button("Reset the axes", on_click=clear_overrides, type="tertiary", icon=":material/undo:")


def clear_overrides() -> None:
    url.write("", None, resets=override_parameters())


def bind(widget: Callable[..., Any], label: str, name: str, value: object, **settings: Any) -> None:
    def save(chosen: object) -> None:
        url.write(name, "-".join(map(str, chosen)) if isinstance(chosen, tuple) else str(chosen))

    widget(label, value=value, **url.bind(name, value, save), **settings)


def _whole(label: str, name: str, default: int, least: int, most: int) -> int:
    text = st.query_params.get(name)
    if text is None:
        return default
    if re.fullmatch(r"\d{1,18}", text) and least <= int(text) <= most:
        return int(text)
    notices.warning(f"{label}: “{text}” is not within {least} to {most:,}. This is {default}.")
    return default
