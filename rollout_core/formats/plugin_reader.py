"""Reading with a format from outside, whose functions may fail and whose episodes may be loosely typed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Fault, Message
from rollout_core.errors import ReadError
from rollout_core.formats.dialects.chat import as_messages, as_text, model_turns, opening, problem_of
from rollout_core.formats.endings import error_in, truncated_in
from rollout_core.formats.format import Format
from rollout_core.formats.plugins import failure_text
from rollout_core.formats.row_format import RowFormat
from rollout_core.formats.source import Source
from rollout_core.formats.spelling import as_written
from rollout_core.text import count_of
from rollout_core.values import as_flag, as_id, as_label, as_step, is_chat

_PRIORITY = 100  # the user's own word outranks our guesses


def as_format(plugin: RowFormat) -> Format:
    return Format(
        plugin.name,
        lambda source: source.mostly(partial(_matches, plugin)),
        partial(_read, plugin),
        version=plugin.version,
        priority=_PRIORITY,
        row_by_row=True,
    )


def _matches(plugin: RowFormat, row: Row) -> bool:
    """A test sees the rows of every other format too, so one that raises has said no."""
    try:
        return bool(plugin.matches(dict(as_written(row))))
    except (Exception, SystemExit):
        return False


def _read(plugin: RowFormat, source: Source) -> Iterator[Episode]:
    failures, first_failure, any_read = 0, "", False
    for place, row in source.rows(partial(_matches, plugin)):
        try:
            episode = _completed(plugin.to_episode(dict(as_written(row))), row, source)
        except (Exception, SystemExit) as error:
            failures, first_failure = failures + 1, first_failure or failure_text(error)
            continue
        episode.rows, any_read = (place,), True
        yield episode
    if failures:
        cause = f"the format plug-in {plugin.name} failed on {count_of(failures, 'row')} ({first_failure})"
        if not any_read:
            raise ReadError(cause)
        source.notes.faults.append(Fault(cause, failures))


def _completed(given: Episode, row: Row, source: Source) -> Episode:
    if not isinstance(given, Episode):
        raise TypeError(f"it returned a {type(given).__name__}, and not an Episode")
    messages = [message for item in given.messages for message in _messages(item)]
    env, spoken = as_label(given.env), {message.content for message in messages}
    rest = {
        name: value
        for name, value in row.items()
        if not is_chat(value) and not (isinstance(value, str) and value in spoken)
    }
    outcome = {"score": given.score, "reward": given.reward, "success": given.success}
    return replace(
        given,
        key="",
        run="",
        step=as_step(given.step),
        env=env,
        group=as_id(given.group),
        problem=as_label(given.problem) or problem_of(env, opening(messages)),
        expected=as_label(given.expected),
        success=source.notes.success(outcome, ("success",)),
        success_source=None,
        score=source.notes.number(outcome, "score"),
        reward=source.notes.number(outcome, "reward"),
        error=error_in(row if given.error is None else {"error": given.error}),
        truncated=truncated_in(row) if given.truncated is None else as_flag(given.truncated),
        turns=model_turns(messages) if given.turns is None else as_step(given.turns),
        messages=messages,
        fields=dict(given.fields) or rest,
    )


def _messages(item: Any) -> list[Message]:
    if isinstance(item, Message):
        return [item._replace(role=as_text(item.role), content=as_text(item.content))]
    return as_messages([item])
