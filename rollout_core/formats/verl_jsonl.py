"""The `<step>.jsonl` files of verl's `rollout_data_dir` and `validation_data_dir`."""

from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message
from rollout_core.formats import verl_scalars, verl_uids
from rollout_core.formats.dialects.chat import as_messages, as_text, model_turns, problem_of
from rollout_core.formats.dialects.stripped_chat import split_chat
from rollout_core.formats.endings import error_in, expected_in, truncated_in
from rollout_core.formats.format import Format, WholeFileNeededError
from rollout_core.formats.notes import ReaderNotes
from rollout_core.formats.source import Source
from rollout_core.values import as_id, as_label, as_number, as_step, is_chat, without

_MOST_CHARACTERS_HELD = 2**25
_COST_OF_A_ROW = 1000  # in characters


class _Output(NamedTuple):
    """One row. An agent that calls the model several times leaves one for each call."""

    place: int
    row: Row
    group: int | str | None
    episode: object  # equal for the rows of one episode
    number: int | None


def _is_verl(row: Row) -> bool:
    # Beside an instruction, the input is only a part of the prompt, and a score alone proves nothing.
    marks = ("gts", "uid", "step") if "instruction" in row else ("gts", "uid", "step", "score")
    return "input" in row and "output" in row and any(key in row for key in marks)


def _is_episode(row: Row) -> bool:
    return "input" in row or "output" in row


def _outputs(source: Source, *, quiet: bool) -> Iterator[_Output]:
    for place, row in source.rows(_is_episode, quiet=quiet):
        uid = as_id(row.get("uid"))
        if verl_uids.is_padding(uid):
            continue
        if parts := verl_uids.parts_of(uid):
            yield _Output(place, row, parts[0], (as_step(row.get("step")), *parts[:2]), parts[2])
        else:
            yield _alone(place, row)


def _alone(place: int, row: Row) -> _Output:
    return _Output(place, row, as_id(row.get("uid")), place, None)


def _episode_sizes(source: Source, outputs: Iterable[_Output]) -> Counter[object]:
    """The rows of each episode, or nothing where the uids only look like verl's, as `aime_2024_7` does.

    The outputs of a real episode are numbered apart and repeat one score.
    """
    sizes: Counter[object] = Counter()
    scores: dict[object, float | None] = {}
    numbered: set[tuple[object, int]] = set()
    contradicted = set()
    for output in outputs:
        if output.number is not None:
            if source.is_piece and (output.number or output.episode in sizes):
                raise WholeFileNeededError
            episode, score = output.episode, as_number(output.row.get("score"))
            sizes[episode] += 1
            if scores.setdefault(episode, score) != score or (episode, output.number) in numbered:
                contradicted.add(episode)
            numbered.add((episode, output.number))
    mostly_contradicted = 2 * sum(sizes[episode] for episode in contradicted) > sizes.total()
    return Counter() if mostly_contradicted and source.is_whole else sizes


def _first_outputs(outputs: Iterator[_Output]) -> tuple[list[_Output], bool]:
    """As many as may be held, and whether that is all. Most files thus need to be parsed only once."""
    held, size = [], 0
    for output in outputs:
        held.append(output)
        size += _COST_OF_A_ROW + sum([len(value) for value in output.row.values() if type(value) is str])
        if size > _MOST_CHARACTERS_HELD or output.number is None:
            return held, False
    return held, True


def _read(source: Source) -> Iterator[Episode]:
    remaining = _outputs(source, quiet=False)
    first, is_all = _first_outputs(remaining)
    sizes: Counter[object] | None = None
    pending: OrderedDict[object, list[_Output]] = OrderedDict()  # a dict is slow to empty from the front
    for output in chain(first, remaining):
        if output.number is not None:
            # Counting first lets each episode go as soon as it is whole, so memory stays flat.
            if sizes is None:
                sizes = _episode_sizes(source, first if is_all else _outputs(source, quiet=True))
            if not sizes:
                output = _alone(output.place, output.row)
        pending.setdefault(output.episode, []).append(output)
        while pending and len(pending[oldest := next(iter(pending))]) >= (sizes[oldest] if sizes else 1):
            yield _episode(pending.pop(oldest), source.notes)
    for outputs in pending.values():
        yield _episode(outputs, source.notes)


def _episode(outputs: Sequence[_Output], notes: ReaderNotes) -> Episode:
    outputs = sorted(outputs, key=lambda output: output.number or 0)
    last = outputs[-1].row
    env = as_label(last.get("data_source"))
    messages: list[Message] = []
    problem, turns = None, 0
    for output in outputs:
        asked, replied = _messages(output.row)
        if output is outputs[0]:
            problem = problem_of(env, asked)
        # A later call's prompt usually repeats the conversation so far.
        messages += asked[len(messages) :] if asked[: len(messages)] == messages else asked
        messages += replied
        turns += model_turns(replied)
    return Episode(
        step=as_step(last.get("step")),
        env=env,
        group=outputs[0].group,
        problem=problem,
        success=notes.success(last),
        score=notes.number(last, "score", "reward"),
        expected=expected_in(last),
        error=error_in(last),
        truncated=truncated_in(last),
        turns=turns,
        messages=messages,
        fields=without(last, "input", "output"),
        rows=tuple([output.place for output in outputs]),
    )


def _messages(row: Row) -> tuple[list[Message], list[Message]]:
    prompt, output = row.get("input"), row.get("output")
    asked, replied = split_chat("" if is_chat(prompt) else as_text(prompt), as_text(output))
    return (
        as_messages(prompt) if is_chat(prompt) else asked,
        as_messages(output, "assistant") if is_chat(output) else replied,
    )


FORMAT = Format(
    "verl-jsonl",
    lambda source: source.mostly(_is_verl),
    _read,
    version=3,
    priority=30,
    row_by_row=True,
    joined_by=("uid", verl_uids.UID.pattern),
    scalars=lambda source: verl_scalars.scalars(source, _is_episode),
    chats=lambda source: verl_scalars.chats(source, _is_episode),
    score_field="score",
    fields_are_rewards=True,
    guesses_turns=True,
)
