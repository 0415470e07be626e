"""Sokoban and FrozenLake grids, found in a state's text and drawn."""

import re
from types import MappingProxyType
from typing import NamedTuple

from rollout_core.transcript.markup import element

_GRID = re.compile(r"^(?:[#_OXPSG√]{2,40}\n){1,39}[#_OXPSG√]{2,40}(?=$| \(reward)", re.MULTILINE)
_LONGEST_STATE = 20_000  # characters, from its end, in which a grid is looked for

# A symbol's meaning, and the classes that draw it. RAGEN gives O, X and √ other meanings in each game.
_SOKOBAN = MappingProxyType(
    {
        "#": ("wall", "ep-wall"),
        "_": ("floor", ""),
        "O": ("target", "ep-target"),
        "X": ("box", "ep-box"),
        "√": ("box on a target", "ep-target ep-box"),
        "P": ("player", "ep-player"),
        "S": ("player on a target", "ep-target ep-player"),
    }
)
_LAKE = MappingProxyType(
    {
        "_": ("ice", "ep-ice"),
        "O": ("hole", "ep-hole"),
        "G": ("goal", "ep-target"),
        "P": ("player", "ep-ice ep-player"),
        "X": ("player in a hole", "ep-hole ep-player"),
        "√": ("player on the goal", "ep-target ep-player"),
    }
)


class GameBoard(NamedTuple):
    rows: tuple[str, ...]
    is_lake: bool


def find_board(state: str) -> GameBoard | None:
    """The last grid in the text that is a whole position of either game."""
    for grid in reversed(_GRID.findall(state, max(len(state) - _LONGEST_STATE, 0))):
        rows, is_lake = tuple(grid.split("\n")), "#" not in grid
        players = sum(map(grid.count, "PX√" if is_lake else "PS"))
        known = set("".join(rows)) <= set(_LAKE if is_lake else _SOKOBAN)
        has_goal = any(symbol in grid for symbol in ("G√" if is_lake else "OS√"))
        if known and has_goal and players == 1 and len(set(map(len, rows))) == 1:
            return GameBoard(rows, is_lake)
    return None


def board_html(board: GameBoard) -> str:
    cells = "".join(_cell(board, symbol) for row in board.rows for symbol in row)
    return f'<div class="ep-board" style="--columns:{len(board.rows[0])}">{cells}</div>'


def legend_html(board: GameBoard) -> str:
    symbols = _LAKE if board.is_lake else _SOKOBAN
    entries = (element("", _cell(board, symbol), symbols[symbol][0], tag="span") for symbol in symbols)
    return element("ep-legend", *entries)


def _cell(board: GameBoard, symbol: str) -> str:
    meaning, classes = (_LAKE if board.is_lake else _SOKOBAN)[symbol]
    return element(f"ep-cell {classes}", tag="span", title=meaning)
