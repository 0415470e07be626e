"""The text of a turn: `<think>…</think><answer>Up || Left</answer>`."""

from collections.abc import Sequence

from rollout_core.envs.sokoban.board import MOVES

MOVES_PER_TURN = 5


def write_action(thought: str, moves: Sequence[str]) -> str:
    return f"<think>{thought}</think><answer>{' || '.join(moves)}</answer>"


def read_action(action: str) -> list[str] | None:
    """The moves, which are none for a player who gives up. None for a malformed turn."""
    thought, _, answer = action.strip().rpartition("<answer>")
    if not (thought.startswith("<think>") and thought.rstrip().endswith("</think>")):
        return None
    if not answer.endswith("</answer>"):
        return None
    listed = answer.removesuffix("</answer>").strip()
    moves = [word.strip().capitalize() for word in listed.split("||")] if listed else []
    return moves if len(moves) <= MOVES_PER_TURN and all(move in MOVES for move in moves) else None
