"""Puzzles made by playing backwards from the solved room, so that each comes with a solution."""

from random import Random
from typing import NamedTuple

from rollout_core.envs.sokoban.board import MOVES, Board

_OPPOSITE = dict(zip(MOVES, ("Down", "Up", "Right", "Left"), strict=True))
# A cramped room may have no layout with every box off its target. After this many tries one box will do.
_STRICT_TRIES = 30


class Puzzle(NamedTuple):
    board: Board
    solution: tuple[str, ...]  # not always the shortest


def generate(rng: Random, *, size: int, boxes: int, pulls: int, p_wall: float) -> Puzzle:
    tries = 0
    while True:
        tries += 1
        room = _solved_room(rng, size, boxes, p_wall)
        if room is None:
            continue
        puzzle = _scramble(rng, room, pulls)
        if puzzle.board.placed <= (0 if tries <= _STRICT_TRIES else boxes - 1):
            return puzzle


def _solved_room(rng: Random, size: int, boxes: int, p_wall: float) -> Board | None:
    width, inside = size + 2, range(1, size + 1)
    floor = [row * width + column for row in inside for column in inside if rng.random() >= p_wall]
    if len(floor) <= boxes:
        return None
    player, *targets = rng.sample(floor, boxes + 1)
    return Board(width, frozenset(floor), frozenset(targets), frozenset(targets), player)


def _scramble(rng: Random, board: Board, pulls: int) -> Puzzle:
    backwards: list[str] = []
    for home in sorted(board.targets):
        box = home
        for _ in range(pulls):
            walks, free = board.walks(), board.floor - board.boxes
            choices = [
                (move, offset)
                for move, offset in zip(MOVES, board.offsets, strict=True)
                if box + offset in walks
                and box + 2 * offset in free
                and board.distance(box + offset, home) > board.distance(box, home)
            ]
            if not choices:
                break
            move, offset = rng.choice(choices)
            # The walk before the first pull would come after the winning push.
            backwards += (*walks[box + offset], move) if backwards else (move,)
            board = board._replace(boxes=board.boxes - {box} | {box + offset}, player=box + 2 * offset)
            box += offset
    # Left where the last pull ended, the player would often win by repeating one move.
    walks = board.walks()
    start = rng.choice([cell for cell, walk in walks.items() if len(walk) >= 2] or list(walks))
    backwards += walks[start]
    return Puzzle(board._replace(player=start), tuple(_OPPOSITE[move] for move in reversed(backwards)))
