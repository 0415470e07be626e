"""OpenPipe ART's `trajectories/<split>/<step>` files: Parquet, or before that JSON Lines of whole groups."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from rollout_core.containers.cells import parsed_cell
from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Fault
from rollout_core.formats.art_chats import chat_of
from rollout_core.formats.dialects.chat import problem_of
from rollout_core.formats.endings import error_in, expected_in
from rollout_core.formats.format import Format, SideFile, UnreadFile
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source, item_of
from rollout_core.formats.user_metrics import env_among, success_among
from rollout_core.text import count_of
from rollout_core.values import as_id, as_list, as_mapping, without

_PATH = re.compile(r"/trajectories/([^/]+)/(\d{1,15})\.[^/]+$")
_COLUMNS = {"reward", "metrics", "metadata", "tools", "logs", "messages"}
_CHATS = ("messages_and_choices", "additional_histories", "exchanges", "messages")
_ENV_KEYS = ("data_source", "env", "environment")
_YAML_ADVICE = "ART's YAML is not read; save each of its groups as a line of a .jsonl file of the same name"

_Object = Mapping[str, Any]


def _is_table_row(row: Row) -> bool:
    return _COLUMNS.issubset(row) or {"group_index", "trajectory_json"}.issubset(row)


def _is_group(row: Row) -> bool:
    return isinstance(row.get("trajectories"), list)


def _claims(source: Source) -> bool:
    members = [item for row in source.sample for item in as_list(row.get("trajectories"))[:1]]
    return source.mostly(_is_table_row) or any("messages_and_choices" in as_mapping(item) for item in members)


def _read(source: Source) -> Iterator[Episode]:
    if match := _PATH.search(source.path.as_posix()):
        source.notes.placement = Placement(2, split=match[1], step=int(match[2]), noise=(".art", "models"))
    members: list[tuple[tuple[int, ...], Any]]
    raised: dict[int | str | None, int] = {}
    for number, (place, row) in enumerate(source.rows(lambda row: _is_group(row) or _is_table_row(row))):
        if _is_group(row):
            group_id, group = as_id(number), without(row, "trajectories")
            members = [(item_of(place, at), item) for at, item in enumerate(row["trajectories"])]
        else:
            group_id, group = as_id(row.get("group_index")), _group_in(row)
            members = [((place,), trajectory) for trajectory in _trajectories_in(row, source)]
        raised[group_id] = len(as_list(group.get("exceptions")))
        for rows, trajectory in members:
            episode = _episode(as_mapping(trajectory), group, source)
            episode.group, episode.rows = group_id, rows
            yield episode
    if count := sum(raised.values()):
        source.notes.remark(
            f"Not counted, as in ART's own figures: {count_of(count, 'rollout')} that raised an exception, "
            "and left no trajectory. The field group.exceptions has the messages."
        )


def _object_in(cell: Any) -> _Object:
    return as_mapping(parsed_cell(cell))


def _group_in(row: Row) -> dict[str, Any]:
    columns = {name: parsed_cell(row.get(f"group_{name}")) for name in ("metadata", "metrics", "logs")}
    return dict(_object_in(row.get("group_json"))) or {
        name: value for name, value in columns.items() if value
    }


def _trajectories_in(row: Row, source: Source) -> list[_Object]:
    """None for the row that stands for an empty group."""
    if all(row.get(name) is None for name in ("trajectory_json", "reward", "messages")):
        return []
    columns = {name: parsed_cell(row[name]) for name in sorted(_COLUMNS) if row.get(name) is not None}
    whole = _object_in(row.get("trajectory_json"))
    fault = Fault("trajectory_json is not JSON in some rows, whose other columns are used")
    if row.get("trajectory_json") and not whole and fault not in source.notes.faults:
        source.notes.faults.append(fault)
    # The record leaves out whatever has its default value, such as a reward of 0.
    return [columns | dict(whole)]


def _episode(trajectory: _Object, group: _Object, source: Source) -> Episode:
    chat = chat_of(trajectory, with_tokens=source.detailed)
    fields = without(trajectory, *_CHATS) | ({"group": group} if group else {})
    metadata = as_mapping(trajectory.get("metadata"))
    env = env_among(metadata, _ENV_KEYS)
    return Episode(
        env=env,
        problem=problem_of(env, chat.prompt),
        expected=expected_in(metadata),
        success=success_among(source.notes, fields, "metrics", "metadata"),
        score=source.notes.number(trajectory, "reward"),
        error=error_in(fields),
        truncated=chat.truncated,
        turns=chat.turns,
        messages=chat.messages,
        tokens=chat.tokens,
        fields=fields,
    )


FORMAT = Format(
    "art",
    _claims,
    _read,
    score_field="reward",
    ignores=(
        SideFile(r"/trajectories/[^/]+/(\d+)\.jsonl$", r"\1.parquet"),
    ),  # as ART's migration may leave it
    unread=(UnreadFile(r"/trajectories/[^/]+/\d+\.yaml$", _YAML_ADVICE),),
    hidden_folders=(".art",),
)
