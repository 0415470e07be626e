"""Exceptions, in ordinary play and on malformed actions."""

import json
import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from rollout_core.probe.audit.subject import AuditFinding, AuditSubject, finding
from rollout_core.probe.record import Record
from rollout_core.probe.runner import Playthrough
from rollout_core.text import shorten

_NOT_ACTIONS = (
    "",
    " \n\t",
    "nan",
    "-1",
    "1e999",
    "9" * 5000,
    "null",
    "[]",
    "{}",
    '{"a": ',
    "[" * 5000,
    "<answer>",
    "<answer></answer>",
    "</answer><answer>",
    "%s {0} \\",
    "²٣ é 漢 🙂",
    "\x00\x1b[0m",
    "\ud800",
    "word " * 4000,
)
_WRONG_VALUES: tuple[Any, ...] = (None, "nan", "", -1, 1e308, True, [], [[]], {}, {"a": None})
_MANGLED_PER_TURN = 24


def check_crashes(subject: AuditSubject) -> Iterator[AuditFinding]:
    ordinary = [*subject.ordinary_episodes(), *subject.sample("empty", 0)]
    crashed = [record for record in ordinary if record.error]
    if crashed:
        yield finding(
            "crash", f"{len(crashed)} of {len(ordinary)} episodes crashed: {cause_of(crashed[0])}", crashed
        )
    junk = list(subject.trials.refused)
    tried = list(_malformed_episodes(subject))
    # An action that has been reported above need not be reported again.
    known = {record.error for record in crashed}
    if refused := [
        record for record in tried if record.refused_action is not None and record.error not in known
    ]:
        detail = f"{len(refused)} of {len(tried)} malformed actions crashed: {cause_of(refused[0])}"
        yield finding("crash", detail, refused)
    known |= {record.error for record in refused}
    if not known and junk:
        yield finding("crash", f"{junk[0].policy} crashed: {cause_of(junk[0])}", junk)


def cause_of(record: Record) -> str:
    if record.refused_action is None:
        return str(record.error)
    return (
        f"{record.error} (turn {len(record.turns) + 1}, action {shorten(ascii(record.refused_action), 200)})"
    )


def _malformed_episodes(subject: AuditSubject) -> Iterator[Record]:
    """Follow a sound episode up to some turn, then send a malformed action in that turn's place."""
    rng = Random(subject.seed)
    for level in sorted({0, subject.levels[-1]}):
        for guide in subject.sample(subject.explorers[0], level)[:2]:
            actions = [turn.action for turn in guide.turns]
            for turn in sorted({0, len(actions) // 2, len(actions) - 1}) if actions else ():
                mangled = list(dict.fromkeys(_mangle(actions[turn])))
                chosen = rng.sample(mangled, min(len(mangled), _MANGLED_PER_TURN))
                for malformed in (*chosen, *(_NOT_ACTIONS if turn == 0 else ())):
                    yield _play_actions(subject, guide, [*actions[:turn], malformed])


def _play_actions(subject: AuditSubject, guide: Record, actions: Sequence[str]) -> Record:
    episode = Playthrough(subject.trials.env, guide.problem, guide.policy)
    episode.take_turns(actions)
    return subject.trials.note(episode.record)


def _mangle(action: str) -> Iterator[str]:
    yield from (action[: len(action) // 2], action[1:], action[:-1], action * 2)
    for stand_in in ("nan", "-1", ""):
        yield re.sub(r"\d+", stand_in, action)
        yield re.sub(r"(?<=>)[^<>]+(?=</)", stand_in, action)
    try:
        value = json.loads(action)
    except ValueError:
        return
    yield from map(json.dumps, _with_one_wrong_value(value))


def _with_one_wrong_value(value: Any) -> Iterator[Any]:
    yield from _WRONG_VALUES
    if isinstance(value, dict):
        for key, item in value.items():
            yield from ({**value, key: wrong} for wrong in _with_one_wrong_value(item))
    elif isinstance(value, list) and value:
        yield from ([wrong, *value[1:]] for wrong in _with_one_wrong_value(value[0]))
