"""Signals that a run brings itself: the parts of its reward, and the entropy and KL that it logged."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.signal import Signal, Values, Watch
from rollout_core.catalog.catalog import Catalog
from rollout_core.index.dump_info import DumpInfo

_PART = re.compile(r"^(parts|metrics)\.|reward|score|penalty|bonus", re.IGNORECASE)
# An answer key, working notes, another model's reward, an id, the whole reward, or the outcome.
_NO_PART = re.compile(
    r"^(reward_model|reward_spec|extra_info|env_extras|task)\.|\.details\.|^ref_|_ids?$"
    r"|^(step|gts|pred|uid|id|index|seed|level|difficulty|(is_)?truncated|(has_|is_)?error)$"
    r"|^(advantages?|filtered_rewards)$"
    r"|(^|\.)((total_|raw_|final_)?reward|score|success|acc|is_correct)$"
)
_ENTROPY_OR_KL = re.compile(r"entropy|(?<![a-z])kl(?![a-z])", re.IGNORECASE)
_ENTROPY = re.compile(r"entropy$", re.IGNORECASE)
_SETTING = re.compile(
    r"(?<![a-z])(coef+|coefficient|beta|weight)(?![a-z])|kl.target|target.kl", re.IGNORECASE
)


def field_signals(catalog: Catalog, runs: Sequence[str]) -> Iterator[Signal]:
    chosen = set(runs)
    dumps = [dump.info for dump in catalog.dumps if dump.run in chosen]
    returned = {name for info in dumps if info.traits.fields_are_rewards for name in info.fields}
    for name in sorted({name for info in dumps for name in info.fields}):
        if catalog.fields[name] == "text" or _SETTING.search(name):
            continue
        values = partial(_field, name=name)
        if _is_entropy_or_kl(name):
            about = "The mean of this field, as the run logged it for each episode."
            watch = Watch("either", 0.5, "note", rise_warns=bool(_ENTROPY.search(name)))
            yield Signal(f"field:{name}", f"Field “{name}”", "Entropy and KL", "number", values, about, watch)
        elif (name in returned or _PART.search(name)) and not _NO_PART.search(name):
            about = "The mean of this field. A part that rises while success does not may be being gamed."
            title = f"Reward part “{name}”"
            watch = Watch("either", 0.25, "note", expected="with the outcome")
            yield Signal(f"part:{name}", title, "Reward", "number", values, about, watch)
    for name in _recorded_names(dumps):
        about = "The trainer's own mean for each whole dump. It has no interval, so it is not tested."
        values = partial(_recorded, name=name)
        yield Signal(f"recorded:{name}", f"Recorded “{name}”", "Entropy and KL", "recorded", values, about)


def _recorded_names(dumps: Sequence[DumpInfo]) -> list[str]:
    return sorted(filter(_is_entropy_or_kl, {name for info in dumps for name in info.metrics}))


def _is_entropy_or_kl(name: str) -> bool:
    return bool(_ENTROPY_OR_KL.search(name)) and not _SETTING.search(name)


def _field(evidence: Evidence, name: str) -> Values:
    return Values(evidence.catalog.field(name))


def _recorded(evidence: Evidence, name: str) -> Values:
    by_dump = np.array([dump.info.metrics.get(name, np.nan) for dump in evidence.catalog.dumps])
    return Values(by_dump[evidence.columns.dump])
