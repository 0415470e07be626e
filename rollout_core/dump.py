"""Episodes in memory, and as plain records."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rollout_core.dataproto import Batch, plain
from rollout_core.episode import Episode, Message
from rollout_core.errors import LensError

if TYPE_CHECKING:
    import pandas as pd

SCALARS = (
    *("dump", "index", "run", "step", "env", "group", "problem"),
    *("success", "success_source", "reward", "score", "turns"),
)
NESTED = ("messages", "turn_rewards", "final_state", "fields")


class Dump:
    """What `rollout_core.load` read: one dump, or all those in a folder."""

    def __init__(self, episodes: list[Episode], warnings: list[str], batches: Sequence[Batch | None]) -> None:
        self.episodes = episodes
        self.warnings = warnings  # each names a file, and what of it is missing from `episodes`
        self._batches = batches

    def __repr__(self) -> str:
        return f"<Dump of {len(self.episodes):,} episodes>"

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each episode, with the columns of `rollout-lens export`."""
        import pandas as pd

        frame = pd.DataFrame(map(episode_record, self.episodes), columns=[*SCALARS, *NESTED])
        return frame.astype(
            {"step": "Int64", "turns": "Int64", "success": "boolean", "reward": "float64", "score": "float64"}
        )

    def to_tensordict(self) -> Any:
        """The tensors of a single DataProto file. This needs the `torch` extra."""
        from rollout_core.dataproto.to_torch import to_tensordict

        if len(self._batches) != 1 or self._batches[0] is None:
            raise LensError("only a single DataProto file has tensors; load that file by itself")
        return to_tensordict(self._batches[0])


def episode_record(episode: Episode) -> dict[str, Any]:
    """An episode as JSON values."""
    record = {name: getattr(episode, name) for name in SCALARS}
    return record | {
        "messages": [_message_record(message) for message in episode.messages],
        "turn_rewards": [turn.reward for turn in episode.turn_records],
        "final_state": episode.final_state and episode.final_state.content,
        "fields": plain(episode.fields),
    }


def _message_record(message: Message) -> dict[str, Any]:
    record: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.tool_calls:
        record["tool_calls"] = [call._asdict() for call in message.tool_calls]
    if message.reasoning:
        record["reasoning"] = message.reasoning
    if message.images:
        record["images"] = len(message.images)
    return record
