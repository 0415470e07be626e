"""All that is compared besides wording: tools, endings, length, reward parts, signals, labels and scans."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from rollout_core.analysis.behaviour.panel import Panel
from rollout_core.analysis.health.conduct_signals import ENDINGS, conduct_signal
from rollout_core.analysis.health.field_signals import field_signals
from rollout_core.analysis.health.signal import Signal
from rollout_core.analysis.health.signal_table import FROM_DUMPS, FROM_INDEX
from rollout_core.analysis.health.track import Scale
from rollout_core.analysis.scanned import NOT_RANDOM, caveat_of
from rollout_core.annotations.names import LABEL_PREFIX, SCAN_PREFIX
from rollout_core.catalog.codes import Floats
from rollout_core.text import shorten

HabitKind = Literal["phrase", "tool", "tool_error", "ending", "length", "part", "signal", "label", "scan"]

MOST_TOOLS = 40
OF_GROUPS = ("dead_groups", "dead_all_fail", "dead_all_pass", "reward_spread", "outscoring_failures")

_MOST_FIELDS = 24
_LENGTHS = {"turns_of_episodes": "turns", "length_of_episodes": "length", "tokens_of_episodes": "tokens"}
_OF_EPISODES = ("format_failures", "repetition", "sameness_across", "entropy", "kl")
_TOOL_NAMES = {"tool": "{}", "tool_calls": "{} (calls)", "tool_repeat": "{} (repeated)", "tool_error": "{}"}


class Habit(NamedTuple):
    """Something that an episode has or lacks, or has more or less of."""

    kind: HabitKind
    name: str
    subject: str  # begins its sentence
    key: str  # a signal's, a column's name, or a phrase's expression
    scale: Scale
    in_percent: bool
    values: Floats  # for each of the panel's episodes, NaN where unknown
    weights: Floats | None = None
    remark: str = ""

    @property
    def is_fair(self) -> bool:
        """Whether its values are of all episodes, or of a random sample."""
        return self.kind not in ("label", "scan") or NOT_RANDOM not in self.remark

    @property
    def of_groups(self) -> bool:
        """Whether it tells how groups fare, and not what the model does."""
        return self.kind == "signal" and self.key in OF_GROUPS

    def filter(self) -> Mapping[str, str]:
        """The Episodes page's parameters that list the episodes with it."""
        if self.kind == "phrase":
            return {"q": self.key, "regex": "1", "role": "assistant"}
        if self.kind in ("label", "scan"):
            return {"where": f"{self.key} == 1"} if self.scale == "rate" else {"sort": f"-{self.key}"}
        return {"signal": self.key}


def habits(panel: Panel) -> Iterator[Habit]:
    signals = {signal.key: signal for signal in (*FROM_INDEX, *FROM_DUMPS)}
    for tool in tool_names(panel)[:MOST_TOOLS]:
        for prefix, name in _TOOL_NAMES.items():
            if signal := conduct_signal(f"{prefix}:{tool}"):
                yield _of_signal(
                    panel, "tool_error" if prefix == "tool_error" else "tool", name.format(tool), signal
                )
    for ending in ENDINGS:
        if signal := conduct_signal(f"ending:{ending}"):
            yield _of_signal(panel, "ending", ending, signal)
    for key, name in _LENGTHS.items():
        habit = _of_signal(panel, "length", name, signals[key])
        yield habit._replace(subject="Characters written") if name == "length" else habit
    for signal in _shared_fields(panel)[:_MOST_FIELDS]:
        prefix, _, name = signal.key.partition(":")
        yield _of_signal(panel, "part" if prefix == "part" else "signal", name, signal)
    of_groups = () if panel.question.by_outcome or panel.has_unlike_groups else OF_GROUPS
    for key in (*_OF_EPISODES, *of_groups):
        yield _of_signal(panel, "signal", key, signals[key])


def annotations(panel: Panel) -> Iterator[Habit]:
    """The labels and scans that any of the panel's episodes has a value for."""
    catalogs = [holding.evidence.catalog for holding in panel.holdings]
    kinds = [catalog.provided.kinds() for catalog in catalogs]
    for column, kind in kinds[-1].items():
        if kind == "text" or column not in kinds[0] or not column.startswith((LABEL_PREFIX, SCAN_PREFIX)):
            continue
        values = panel.gather(lambda evidence, name=column: evidence.catalog.column(name))  # type: ignore[misc]
        if np.isnan(values).all():
            continue
        is_flag, shown = kind == "flag", shorten(column, 80)
        caveat = caveat_of(catalogs[-1], column)
        subject = f"Episodes with {shown}" if is_flag else f"The mean of {shown}"
        yield Habit(
            "label" if column.startswith(LABEL_PREFIX) else "scan",
            column,
            subject + " (of those with a value)" * (NOT_RANDOM in caveat),
            column,
            "rate" if is_flag else "plain",
            is_flag,
            values,
            remark=caveat,
        )


def tool_names(panel: Panel) -> list[str]:
    """Those that most episodes use come first."""
    counts: Counter[str] = Counter()
    for holding in panel.holdings:
        tools = holding.evidence.measures.tools
        used = np.bincount(tools.code[np.isin(tools.episode, holding.ids)], minlength=len(tools.names))
        counts.update({name: count for name, count in zip(tools.names, used.tolist(), strict=True) if count})
    return sorted(counts, key=lambda name: (-counts[name], name))


def _shared_fields(panel: Panel) -> Sequence[Signal]:
    found = [
        {
            signal.key: signal
            for signal in field_signals(holding.evidence.catalog, holding.evidence.scope.runs)
        }
        for holding in panel.holdings
    ]
    return [signal for key, signal in found[-1].items() if key in found[0] and signal.kind != "recorded"]


def _of_signal(panel: Panel, kind: HabitKind, name: str, signal: Signal) -> Habit:
    measured = [(signal.values(holding.evidence), holding.ids) for holding in panel.holdings]
    values = np.concatenate([own.values[ids] for own, ids in measured])
    weights = [own.weights[ids] for own, ids in measured if own.weights is not None]
    weight = np.concatenate(weights) if weights else None
    return Habit(kind, name, signal.title, signal.key, signal.scale, signal.in_percent, values, weight)
