"""A DataProto saved by RAGEN."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, groupby
from typing import Any

from rollout_core.dataproto import Batch
from rollout_core.episode import Episode, Fault
from rollout_core.formats import ragen_inference, ragen_scalars, ragen_turns, tensors
from rollout_core.formats.batch_keys import BatchKeys
from rollout_core.formats.dialects.chat import as_messages, opening, problem_of
from rollout_core.formats.endings import error_in, truncated_in
from rollout_core.formats.format import Format
from rollout_core.formats.notes import ReaderNotes
from rollout_core.formats.ragen_metrics import untagged
from rollout_core.formats.ragen_turns import RagenHistory, Transcript
from rollout_core.formats.source import Source
from rollout_core.values import as_id, as_label, as_mapping, as_step, numbers_in

_SCORES = ("rm_scores", "token_level_scores")
_PER_EPISODE = ("history", "metrics")


def _claims(source: Source) -> bool:
    columns = source.batch.columns if source.batch else {}
    return "messages_list" in columns or ("env_ids" in columns and "group_ids" in columns)


def _read(source: Source) -> Iterator[Episode]:
    batch, notes = source.batch, source.notes
    if batch is None:
        return
    scores = tensors.row_scores(batch, *_SCORES)
    keys = BatchKeys(batch, source.hasher, _SCORES)
    row_groups = _rows_by_episode(batch)
    histories, metrics = (_per_episode(batch, name, row_groups, notes) for name in _PER_EPISODE)
    columns = {
        name: column
        for name, column in batch.columns.items()
        if len(column) == batch.rows and name not in _PER_EPISODE
    }
    chats = columns.pop("messages_list", [None] * batch.rows)
    part_ends = list(accumulate(size for size, _ in batch.parts))
    by_part: list[list[tuple[Episode, bool]]] = [[] for _ in batch.parts]
    history_of = {id(history): history for history in histories}
    sifted = {name: ragen_turns.sifted(history) for name, history in history_of.items()}  # rows may share one
    for rows, history, metric in zip(row_groups, histories, metrics, strict=True):
        part, first = bisect_right(part_ends, rows[0]), rows[0]
        transcript = _transcript([chats[row] for row in rows], sifted[id(history)], detailed=source.detailed)
        episode = _episode(
            {name: column[first] for name, column in columns.items()}, transcript, metric, notes
        )
        episode.key, episode.rows, episode.score = keys.key(rows), rows, scores[first]
        source.spend(episode)
        by_part[part].append((episode, transcript.complete))
    parts = [_completed(pending, meta) for pending, (_, meta) in zip(by_part, batch.parts, strict=True)]
    _separate_groups(parts)
    yield from chain.from_iterable(parts)
    # With no success recorded anywhere, scores are all there is to go by.
    notes.scores_may_judge = not any(
        ragen_inference.recorded_rates(numbers_in(meta.get("metrics"))) for _, meta in batch.parts
    )


def _transcript(chats: Sequence[Any], history: RagenHistory | None, *, detailed: bool) -> Transcript:
    """From the messages of each of an episode's rows, and its history where there is one."""
    windows = [as_messages(chat) for chat in {id(chat): chat for chat in chats}.values()]
    if history:
        return ragen_turns.from_history(history, ragen_turns.first_window(windows), detailed=detailed)
    return ragen_turns.from_windows(windows)


def _episode(row: dict[str, Any], transcript: Transcript, metrics: Any, notes: ReaderNotes) -> Episode:
    tag, measured = untagged(as_mapping(metrics))
    fields = row | measured
    return Episode(
        env=as_label(tag),
        group=as_id(row.get("group_ids")),
        success=notes.success(measured, ("success",)),
        reward=ragen_turns.total_reward(transcript),
        error=error_in(fields),
        truncated=truncated_in(fields),
        turns=transcript.turns,
        messages=transcript.messages,
        turn_records=transcript.turn_records,
        final_state=transcript.final_state,
        fields=fields,
    )


def _completed(pending: Sequence[tuple[Episode, bool]], meta: dict[str, Any]) -> list[Episode]:
    """The episodes of one DataProto, with what can only be told from all of them together.

    Each comes with whether its transcript begins with the first turn.
    """
    episodes = [episode for episode, _ in pending]
    if all(episode.env is None for episode in episodes):
        clues = [
            ragen_inference.Clue(ragen_turns.instruction(e.messages), e.group, e.score) for e in episodes
        ]
        envs, successes = ragen_inference.infer(clues, numbers_in(meta.get("metrics")))
        for episode, env, success in zip(episodes, envs, successes, strict=True):
            episode.env = env
            if success is not None:
                episode.success, episode.success_source = success, "inferred"
    step = as_step(meta.get("global_steps"))
    # A group's rollouts are neighbours, so its prompt is hashed once.
    for (env, prompt), alike in groupby(pending, lambda pair: (pair[0].env, opening(pair[0].messages))):
        problem = problem_of(env, prompt)
        for episode, complete in alike:
            episode.problem, episode.step = problem if complete else None, step
    return episodes


def _separate_groups(parts: Sequence[Sequence[Episode]]) -> None:
    """Group ids may start afresh in each DataProto of a list. One that has a new problem is renamed."""
    earlier: dict[int | str, set[str | None]] = {}
    for number, episodes in enumerate(parts, 1):
        groups: dict[int | str, list[Episode]] = defaultdict(list)
        for episode in episodes:
            if episode.group is not None:
                groups[episode.group].append(episode)
        for group, members in groups.items():
            problems = {episode.problem for episode in members}
            if earlier.setdefault(group, problems).isdisjoint(problems):
                for episode in members:
                    episode.group = f"{group} in DataProto {number}"


def _rows_by_episode(batch: Batch) -> list[list[int]]:
    """With `episode_ids` a row is one turn. The ids start afresh in each DataProto of a list."""
    ids = batch.columns.get("episode_ids", ())
    if len(ids) != batch.rows:
        return [[row] for row in range(batch.rows)]
    parts = [part for part, (size, _) in enumerate(batch.parts) for _ in range(size)]
    episodes: dict[tuple[int, int | str | None], list[int]] = {}
    for row, episode_id in enumerate(ids):
        episodes.setdefault((parts[row], as_id(episode_id)), []).append(row)
    return list(episodes.values())


def _per_episode(
    batch: Batch, name: str, row_groups: Sequence[Sequence[int]], notes: ReaderNotes
) -> Sequence[Any]:
    """A column's entry for each episode, or None for each if they cannot be matched."""
    column, ids = batch.columns.get(name, ()), batch.columns.get("episode_ids", ())
    if len(ids) == batch.rows and len(batch.parts) == 1:
        # Rows may have been shuffled or filtered, which leaves these columns as they were.
        places = [as_step(ids[rows[0]]) for rows in row_groups]
        known = [place for place in places if place is not None and 0 <= place < len(column)]
        if len(known) == len(places) and (len(column) != batch.rows or len(column) == len(places)):
            return [column[place] for place in known]
    if len(column) == len(row_groups):
        return column
    if len(column) == batch.rows:
        return [column[rows[0]] for rows in row_groups]
    if column:
        notes.faults.append(
            Fault(f"{name} has {len(column)} entries for {len(row_groups)} episodes, and is not used")
        )
    return [None] * len(row_groups)


FORMAT = Format(
    "ragen-pickle",
    _claims,
    _read,
    scalars=lambda source: ragen_scalars.scalars(source, _SCORES),
    score_field="rm_scores",
    judges_apart=True,
)
