"""Signals from what the model did: the tools that it called, and how its episodes ended."""

from collections.abc import Callable
from functools import partial
from typing import Literal, get_args

import numpy as np

from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.response_signals import at_token_limit
from rollout_core.analysis.health.signal import Kind, Signal, Values
from rollout_core.catalog.codes import Floats, Ints, Mask, any_in_each

Ending = Literal["answered", "limit", "cut", "error"]

ENDINGS: dict[Ending, str] = {
    "answered": "Episodes that the model finishes",
    "limit": "Episodes ended by a limit",
    "cut": "Episodes cut off at the token limit",
    "error": "Episodes that end in an error",
}


def errors(evidence: Evidence) -> Values:
    """Absent for a run without any."""
    errored = evidence.columns.error == 1
    return _flags(errored, any_in_each(evidence.run, errored))


def unscored(evidence: Evidence) -> Values:
    """Absent for a run without any. Episodes with an error have a signal of their own."""
    lacking = lacks_outcome(evidence) & (evidence.columns.error != 1)
    return _flags(lacking, any_in_each(evidence.run, lacking))


def lacks_outcome(evidence: Evidence) -> Mask:
    """Success or, at a checkpoint without any, a reward. Errors that were asked to be left out lack none."""
    columns = evidence.columns
    unknown = np.isnan(np.where(evidence.unjudged, columns.reward, columns.success))
    counted = ~np.isnan(columns.counted(np.zeros(len(unknown))))
    lacking: Mask = unknown & counted & any_in_each(evidence.run, ~unknown)
    return lacking


def tool_failures(evidence: Evidence, name: str | None = None) -> Values:
    """A share of the calls whose result is known: to one tool, or to all."""
    tools = evidence.measures.tools
    judged, failed = (_counts(evidence, name, counts) for counts in (tools.judged, tools.failed))
    share = failed / np.where(judged > 0, judged, np.nan)
    return Values(
        share, np.where(failed > 0, failed, np.nan), f"Failed calls{f' to {name}' * bool(name)}", judged
    )


def conduct_signal(key: str) -> Signal | None:
    """For `ending:HOW`, and for `tool:NAME`, `tool_calls:NAME`, `tool_repeat:NAME` and `tool_error:NAME`."""
    prefix, _, name = key.partition(":")
    if prefix == "ending" and name in get_args(Ending):
        title = next(words for ending, words in ENDINGS.items() if ending == name)
        return Signal(
            key, title, "Outcome", "rate", partial(_ending, how=name), "", counts_errors=name == "error"
        )
    if prefix not in _OF_TOOLS or not name:
        return None
    words, kind, measure = _OF_TOOLS[prefix]
    return Signal(key, words.format(name), "Text", kind, lambda evidence: measure(evidence, name), "")


def _ending(evidence: Evidence, how: str) -> Values:
    """Of a run that says nothing of limits, only errors are known."""
    columns, cut = evidence.columns, at_token_limit(evidence).values
    errored, truncated = columns.error == 1, columns.truncated
    if how == "error":
        return _flags(errored, np.ones(len(errored), dtype=bool))
    ends = {"cut": ~errored & (cut == 1), "limit": ~errored & (cut != 1) & (truncated == 1)}
    ends["answered"] = ~(errored | ends["cut"] | ends["limit"])
    told = ~np.isnan(cut) | ~np.isnan(truncated)
    return _flags(ends[how], told | (errored & any_in_each(evidence.run, told)))


def _uses(evidence: Evidence, name: str) -> Values:
    calls = _counts(evidence, name, evidence.measures.tools.calls)
    return _flags(calls > 0, ~np.isnan(calls))._replace(behind=_above_zero(calls), label=f"Calls to {name}")


def _calls(evidence: Evidence, name: str) -> Values:
    calls = _counts(evidence, name, evidence.measures.tools.calls)
    return Values(calls, _above_zero(calls), f"Calls to {name}")


def _repeats(evidence: Evidence, name: str) -> Values:
    repeats = _counts(evidence, name, evidence.measures.tools.repeats)
    values = _flags(repeats > 0, ~np.isnan(repeats))
    return values._replace(behind=_above_zero(repeats), label=f"Calls to {name} repeated at once")


def _counts(evidence: Evidence, name: str | None, counts: Ints) -> Floats:
    """Summed for each episode. Unknown where its turns were not read, or the dump has none."""
    measures, episodes = evidence.measures, len(evidence.catalog)
    tools = measures.tools
    if name is not None:
        counts = counts * (tools.code == (tools.names.index(name) if name in tools.names else -1))
    summed = np.full(episodes, np.nan)
    summed[measures.turns.episode] = 0
    summed += np.bincount(tools.episode, counts, episodes)
    return summed


def _flags(flags: Mask, known: Mask) -> Values:
    return Values(np.where(known, flags, np.nan), np.where(known & flags, 1.0, np.nan))


def _above_zero(counts: Floats) -> Floats:
    return np.where(counts > 0, counts, np.nan)


_OF_TOOLS: dict[str, tuple[str, Kind, Callable[[Evidence, str], Values]]] = {
    "tool": ("Episodes that use “{}”", "rate", _uses),
    "tool_calls": ("Calls to “{}” in an episode", "size", _calls),
    "tool_repeat": ("Episodes that make the same call to “{}” twice in a row", "rate", _repeats),
    "tool_error": ("Calls to “{}” that fail", "rate", tool_failures),
}
