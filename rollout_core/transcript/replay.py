"""An episode as a series of pictured states, for those whose states are grids or images."""

from collections.abc import Sequence
from typing import NamedTuple

from rollout_core.episode import Image, Message
from rollout_core.transcript.boards import GameBoard, board_html, find_board, legend_html
from rollout_core.transcript.entries import NumberedMessage
from rollout_core.transcript.html import Options, message_html
from rollout_core.transcript.images import images_html
from rollout_core.transcript.markup import element


class State(NamedTuple):
    board: GameBoard | None = None
    images: tuple[Image, ...] = ()


class ReplayMove(NamedTuple):
    before: State
    reply: NumberedMessage
    after: State


def has_states(entries: Sequence[NumberedMessage]) -> bool:
    """Judged by the first move alone, which is cheap however long the episode."""
    first = next((at for at, entry in enumerate(entries) if entry.message.role == "assistant"), None)
    if first is None:
        return False
    move = moves_of(entries[: first + 2])[0]
    return bool(move.before.board or (move.before.images and move.after.images))


def moves_of(entries: Sequence[NumberedMessage]) -> list[ReplayMove]:
    states, replies = [State()], []
    for entry in entries:
        if entry.message.role == "assistant":
            if entry.record and (board := find_board(entry.record.state or "")):
                states[-1] = State(board)
            replies.append(entry)
            states.append(State())
        elif entry.message.role != "system" and any(state := _state(entry.message)):
            states[-1] = state
    return list(map(ReplayMove, states, replies, states[1:]))


def move_html(move: ReplayMove) -> str:
    board = move.before.board or move.after.board
    return element(
        "ep-messages",
        element("ep-replay", _state_html("Before", move.before), _state_html("After", move.after)),
        legend_html(board) if board else "",
        message_html(move.reply, Options()),
    )


def _state(message: Message) -> State:
    return State(find_board(message.content), message.images)


def _state_html(title: str, state: State) -> str:
    picture = board_html(state.board) if state.board else images_html(state.images)
    missing = element("ep-note", "The dump does not hold this state.")
    return element("", element("ep-role", title), picture or missing)
