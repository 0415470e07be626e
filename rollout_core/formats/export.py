"""What `rollout-lens export` wrote, as JSON Lines, CSV or Parquet, in this release or an earlier one."""

import re
from collections.abc import Iterator
from typing import Any

from rollout_core.containers.cells import parsed_cell
from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message, Turn
from rollout_core.errors import NotADumpError, ReadError
from rollout_core.formats.dialects.chat import as_messages, as_text
from rollout_core.formats.endings import error_in, expected_in, truncated_in
from rollout_core.formats.format import Format
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source
from rollout_core.text import spreadsheet_text
from rollout_core.values import as_flag, as_id, as_label, as_list, as_mapping, as_number, as_step

_COLUMNS = frozenset(
    {"dump", "index", "run", "problem", "success_source", "messages", "turn_rewards", "fields"}
)
_NO_EPISODES = {
    frozenset({"prompt", "chosen", "rejected"}): "preference pairs",
    frozenset({"data_source", "prompt", "reward_model", "extra_info"}): "prompts for training",
    frozenset({"key", "name", "value", "note", "message", "author", "time", "dump", "index"}): "labels",
}
_KEY = re.compile(r"[0-9a-f]{32}")
_MOST_RUNS = 1000
_REMARK = "This is an export, so success is as it was judged then, and images and tokens are missing."


def _is_episode(row: Row) -> bool:
    return _COLUMNS.issubset(row)


def _claims(source: Source) -> bool:
    return source.mostly(lambda row: _is_episode(row) or frozenset(row) in _NO_EPISODES)


def _prepare(source: Source) -> None:
    if not source.mostly(_is_episode):
        held = next(filter(None, (_NO_EPISODES.get(frozenset(row)) for row in source.sample)))
        raise NotADumpError(f"it holds {held}, and no episodes")


def _read(source: Source) -> Iterator[Episode]:
    notes, runs = source.notes, dict[str, None]()
    notes.scores_may_judge = False
    notes.remark(_REMARK)
    group_dumps: dict[tuple[object, ...], str] = {}
    for place, found in source.rows(_is_episode):
        row = _as_exported(found) if source.container.cells_are_text else found
        episode, dump = _episode(row, source), as_text(row["dump"])
        episode.rows = (place,)
        runs[episode.run] = None
        if len(runs) > _MOST_RUNS:
            raise ReadError(f"over the limit: it is an export of more than {_MOST_RUNS:,} runs")
        # A group's name holds only within its dump, and a checkpoint may have had several.
        group = episode.run, episode.step, episode.group
        if episode.group is not None and group_dumps.setdefault(group, dump) != dump:
            episode.group = f"{episode.group} in {dump}"
        if source.only_run in (None, episode.run):
            notes.copied.setdefault(dump, episode.key or None)
        yield episode
    notes.runs = list(runs)
    if runs:
        notes.placement = Placement(name=source.only_run or notes.runs[0])


def _episode(row: Row, source: Source) -> Episode:
    fields, key = as_mapping(parsed_cell(row["fields"])), as_text(row.get("key"))
    success, final_state = source.notes.success(row, ("success",)), row.get("final_state")
    is_first_release = "error" not in row  # its exports have these only among their fields
    return Episode(
        key=key if _KEY.fullmatch(key) else "",
        run=as_label(row["run"]) or "export",
        step=as_step(row.get("step")),
        env=as_label(row.get("env")),
        group=as_id(row.get("group")),
        problem=as_label(row["problem"]),
        expected=as_label(row["expected"]) if "expected" in row else expected_in(fields),
        success=success,
        success_source="inferred" if success is not None and row["success_source"] == "inferred" else None,
        reward=source.notes.number(row, "reward"),
        score=source.notes.number(row, "score"),
        error=error_in(fields) if is_first_release else as_text(row["error"]) or None,
        truncated=truncated_in(fields) if is_first_release else as_flag(row.get("truncated")),
        turns=as_step(row.get("turns")),
        messages=as_messages(as_list(parsed_cell(row["messages"]))),
        turn_records=[Turn(as_number(reward)) for reward in as_list(parsed_cell(row["turn_rewards"]))],
        final_state=None if final_state is None else Message("user", as_text(final_state)),
        fields=fields,
    )


def _as_exported(row: Row) -> Row:
    return {name: _cell_as_exported(cell) for name, cell in row.items()}


def _cell_as_exported(cell: Any) -> Any:
    """In CSV an unknown value is empty, and text that looks like a formula has a quote before it."""
    if isinstance(cell, str) and cell.startswith("'") and spreadsheet_text(cell[1:]) == cell:
        return cell[1:]
    return None if cell == "" else cell


FORMAT = Format("export", _claims, _read, priority=90, prepare=_prepare, is_derived=True)
