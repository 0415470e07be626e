"""Episodes in memory, and as plain records."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rollout_core.dataproto import Batch, plain
from rollout_core.episode import Episode, Message
from rollout_core.errors import LensError
from rollout_core.formats.dialects.call_ids import in_call_order
from rollout_core.formats.dialects.chat import response_length

if TYPE_CHECKING:
    import pandas as pd

# Scripts may read a CSV by position, so a new column goes at the end.
COLUMNS = (
    *("dump", "index", "run", "step", "env", "group", "problem"),
    *("success", "success_source", "reward", "score", "turns"),
    *("messages", "turn_rewards", "final_state", "fields"),
    *("key", "error", "truncated", "length", "expected"),
)
_DTYPES = (
    dict.fromkeys(("step", "turns", "length"), "Int64")
    | dict.fromkeys(("success", "truncated"), "boolean")
    | dict.fromkeys(("reward", "score"), "float64")
)
_ANNOTATION_DTYPES = {"flag": "Int64", "number": "float64", "text": "object"}


class Dump:
    """What `rollout_core.load` read: one dump, or all those in a folder.

    Attributes:
        episodes: Each `Episode`, by run, step and place in its file. In Jupyter one shows as its transcript.
        warnings: Each names a file, and what of it is missing from `episodes` or may mislead.
    """

    def __init__(self, episodes: list[Episode], warnings: list[str], batches: Sequence[Batch | None]) -> None:
        self.episodes = episodes
        self.warnings = warnings
        self._batches = batches

    def __repr__(self) -> str:
        return f"<Dump of {len(self.episodes):,} episodes>"

    def to_pandas(self, *, fields: bool = False) -> "pd.DataFrame":
        """One row for each episode, with the columns of `rollout-lens export`.

        These include `length`, the characters that the model wrote, and a column for each label and scan
        that any of the episodes has.

        Args:
            fields: Also give each field that is a single value a column, nested ones under dotted names.
                One whose name is taken becomes `fields.NAME`.
        """
        import pandas as pd

        from rollout_core.annotations.columns import AnnotationColumns

        frame = pd.DataFrame(map(episode_record, self.episodes), columns=list(COLUMNS)).astype(_DTYPES)
        added, provider = {}, AnnotationColumns()
        for name, kind in provider.kinds().items():
            values = provider.values(name)
            cells = [annotation_cell(values.get(episode.key), kind) for episode in self.episodes]
            if any(cell is not None for cell in cells):
                added[name] = pd.Series(cells, dtype=_ANNOTATION_DTYPES[kind])
        spread = [dict(_single_values(cell)) for cell in frame["fields"]] if fields else []
        for name in dict.fromkeys(name for row in spread for name in row):
            column = pd.Series([row.get(name) for row in spread], dtype=object)
            added[f"fields.{name}" if name in frame or name in added else name] = column.convert_dtypes()
        return pd.concat([frame, pd.DataFrame(added)], axis=1) if added else frame

    def to_tensordict(self) -> Any:
        """The tensors of a single DataProto file. This needs the `torch` extra."""
        from rollout_core.dataproto.to_torch import to_tensordict

        if len(self._batches) != 1 or self._batches[0] is None:
            raise LensError("only a single DataProto file has tensors; load that file by itself")
        return to_tensordict(self._batches[0])


def episode_record(episode: Episode) -> dict[str, Any]:
    """An episode as JSON values."""
    derived = {
        "messages": [_message_record(message) for message in in_call_order(episode.messages)],
        "turn_rewards": [turn.reward for turn in episode.turn_records],
        "final_state": episode.final_state and episode.final_state.content,
        "fields": plain(episode.fields),
        "length": response_length(episode.messages),
    }
    return {name: derived[name] if name in derived else getattr(episode, name) for name in COLUMNS}


def annotation_cell(value: float | str | None, kind: str) -> float | str | None:
    """A label's or a scan's value in a table, where yes is 1."""
    return int(value) if kind == "flag" and value is not None else value


def _single_values(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _single_values(value, f"{prefix}{name}.")
        elif value is not None and not isinstance(value, list):
            yield prefix + name, value


def _message_record(message: Message) -> dict[str, Any]:
    record: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.tool_calls:
        record["tool_calls"] = [call._asdict() for call in message.tool_calls]
    if message.reasoning:
        record["reasoning"] = message.reasoning
    if message.images:
        record["images"] = len(message.images)
    return record
