"""Signs that a dump's numbers do not mean what they seem to: one table of small named checks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rollout_core.catalog.codes import (
    NONE,
    Ints,
    Mask,
    alike_in_each,
    any_in_each,
    changes_in,
    combine,
    encode,
    size_of_each,
)
from rollout_core.catalog.grouping import Grouping
from rollout_core.index.blocks import UNKNOWN_FLAG, Records
from rollout_core.runs.plan import PlacedDump
from rollout_core.runs.rules import has_binary_scores
from rollout_core.text import count_of

# Greedy decoding on a GPU is not quite repeatable, so a few problems may differ.
_SHARE_OF_IDENTICAL_PROBLEMS = 0.9
_FEWEST_IDENTICAL_PROBLEMS = 3
_FEWEST_DOUBLED = 20  # replies beyond each problem's first, so that even counts are no chance
_CONTRADICTION, _PAID_FAILURES = "success contradicts score", "paid failures"
_EVEN = 2  # standard deviations within which two counts are taken as equal


class DumpRows(NamedTuple):
    """The episodes of some whole checkpoints."""

    records: Records
    dump: Ints
    checkpoint: Ints
    grouping: Grouping


class Suspects(NamedTuple):
    """Those of one check in one run."""

    number: int
    episodes: int
    paid_failures: int

    def __str__(self) -> str:
        return f"{self.number:,} of {count_of(self.episodes, 'episode')}"


class DataCheck(NamedTuple):
    name: str
    suspects: Callable[[DumpRows], Mask]  # the episodes that show the sign
    applies: Callable[[PlacedDump, bool], bool]  # to a dump, given whether its run's scores are binary
    words: Callable[[PlacedDump, Suspects], str]  # cause and remedy


def count_suspects(rows: DumpRows, dumps: int) -> dict[str, Ints]:
    """For each check, how many episodes of each dump show its sign."""
    signs = {check.name: check.suspects(rows) for check in CHECKS}
    signs[_PAID_FAILURES] = signs[_CONTRADICTION] & (rows.records["score"] == 1)
    return {name: np.bincount(rows.dump[sign], minlength=dumps) for name, sign in signs.items()}


def check_warnings(run: Sequence[PlacedDump], suspects: Mapping[str, Mapping[str, int]]) -> Iterator[str]:
    """One line for each check that a run fails. `suspects` has each check's counts, by dump."""
    binary = has_binary_scores(dump.info for dump in run)
    for check in CHECKS:
        counts = suspects.get(check.name, {})
        counted = ((dump, counts.get(dump.file.name, 0)) for dump in (run if counts else ()))
        failing = [(dump, count) for dump, count in counted if count and check.applies(dump, binary)]
        if failing:
            first, others = failing[0][0], len(failing) - 1
            files = first.file.name + (f" and {count_of(others, 'more dump')}" if others else "")
            found = Suspects(
                sum(count for _, count in failing),
                sum(dump.info.episodes for dump, _ in failing),
                sum(suspects.get(_PAID_FAILURES, {}).get(dump.file.name, 0) for dump, _ in failing),
            )
            yield f"{files}: {check.words(first, found)}"


def _contradicts_score(rows: DumpRows) -> Mask:
    records = rows.records
    recorded = (records["success"] != UNKNOWN_FLAG) & (records["inferred"] == 0) & (records["error"] == 0)
    differs = (records["score"] == 1) != (records["success"] == 1)
    found: Mask = differs & recorded & np.isin(records["score"], (-1, 0, 1))
    return found


def _score_is_a_verdict(dump: PlacedDump, binary: bool) -> bool:
    is_recorded = bool(dump.info.success_fields) and dump.rule.kind == "file"
    return is_recorded and binary and not dump.info.traits.judges_apart


def _contradiction(dump: PlacedDump, count: Suspects) -> str:
    """A field that was saved out of order errs as often one way as the other."""
    field = " or ".join(dump.info.success_fields)
    paid, unpaid = count.paid_failures, count.number - count.paid_failures
    found = (
        f"{field} contradicts the score, which is only ever right or wrong, in {count}: {paid:,} failed and "
        f"scored 1, and {unpaid:,} succeeded and did not. Rates go by the field {field}"
    )
    if paid and unpaid and abs(paid - unpaid) <= _EVEN * count.number**0.5:
        return (
            f"{found}, which a trainer may have saved out of order; if so, --success 'score == 1' follows "
            "the score"
        )
    cause = "be hacked" if paid > unpaid else "ask for more than success, such as a format"
    return f"{found}. The reward may {cause}, so read those episodes"


def _repeats_a_trial(rows: DumpRows) -> Mask:
    if not rows.records["trial"].any():
        return np.zeros(len(rows.dump), bool)
    trial = encode(rows.records["trial"])[0]
    same = combine(rows.dump, rows.checkpoint, encode(rows.records["problem"])[0], trial)
    later = np.ones(len(same), bool)
    later[np.unique(same, return_index=True)[1]] = False
    later[trial == NONE] = False
    return later


def _repetition(dump: PlacedDump, count: Suspects) -> str:
    return (
        f"the same task and trial is saved twice: {count} repeat an earlier one, as after a resumed or "
        "appended run. All are counted; keep one row for each task and trial"
    )


def _identical_rollouts(rows: DumpRows) -> Mask:
    records, cluster = rows.records, rows.grouping.cluster
    size = size_of_each(cluster)
    tried_again = size > 1
    if not tried_again.any():
        return tried_again
    outcomes = records["reply"] ^ np.nan_to_num(records["score"]).view(np.uint64)
    identical = tried_again & alike_in_each(cluster, outcomes) & alike_in_each(cluster, records["success"])
    identical &= ~any_in_each(cluster, records["reply"] == 0)
    problems, identical_problems = (
        np.rint(np.bincount(rows.checkpoint, marked / size)) for marked in (tried_again, identical)
    )
    least = np.maximum(_SHARE_OF_IDENTICAL_PROBLEMS * problems, _FEWEST_IDENTICAL_PROBLEMS)
    found: Mask = identical & (identical_problems >= least)[rows.checkpoint]
    return found


def _no_sampling(dump: PlacedDump, count: Suspects) -> str:
    return (
        f"a problem's rollouts are all identical, in {count}, so pass@k says nothing here. Unless the policy "
        "has collapsed, decoding was greedy: sample with a temperature (in verl, val_kwargs.do_sample=True)"
    )


def _saved_twice(rows: DumpRows) -> Mask:
    """Where each reply comes an even number of times, their hashes cancel out."""
    replies, cluster = rows.records["reply"], rows.grouping.cluster
    bounds = np.append(np.flatnonzero(changes_in(rows.dump)), len(replies))
    found = np.zeros(len(replies), bool)
    for at in np.flatnonzero(np.bitwise_xor.reduceat(replies, bounds[:-1]) == 0):
        own = slice(bounds[at], bounds[at + 1])
        if replies[own].any():
            counts = np.bincount(combine(cluster[own], encode(replies[own])[0]))
            varied = len(counts) - len(np.unique(cluster[own]))
            found[own] = varied >= _FEWEST_DOUBLED and not (counts % 2).any()
    return found


def _doubling(dump: PlacedDump, count: Suspects) -> str:
    return (
        f"every reply is there twice, in {count}, as when a step is written again after a resume. All are "
        "counted, so groups look twice their size and pass@k too low; keep one copy"
    )


def _has_no_error(rows: DumpRows) -> Mask:
    sound: Mask = rows.records["error"] == 0
    return sound


def _lacks_judged_field(dump: PlacedDump, binary: bool) -> bool:
    return not dump.rule.can_judge(dump.info)


def _missing_field(dump: PlacedDump, count: Suspects) -> str:
    return (
        f"no {dump.rule.field} is recorded, by which the rest of its run is judged, so success is unknown "
        f"for {count}; give --success a rule that all the run's dumps can meet"
    )


CHECKS = (
    DataCheck(_CONTRADICTION, _contradicts_score, _score_is_a_verdict, _contradiction),
    DataCheck("trial saved twice", _repeats_a_trial, lambda dump, binary: True, _repetition),
    DataCheck("rows saved twice", _saved_twice, lambda dump, binary: True, _doubling),
    DataCheck("identical rollouts", _identical_rollouts, lambda dump, binary: True, _no_sampling),
    DataCheck("judged field missing", _has_no_error, _lacks_judged_field, _missing_field),
)
