"""The rules of Sokoban, and its grid as text."""

import re
from typing import NamedTuple

MOVES = ("Up", "Down", "Left", "Right")
LEGEND = "# wall, _ floor, O target, X box, √ box on a target, P you, S you on a target"
_GRID = re.compile(r"^#{3,}\n(?:#[#_OXP√S]+#\n)*#{3,}$", re.MULTILINE)


class Board(NamedTuple):
    """A square room. Cells are numbered row by row, and the outer ring is wall."""

    width: int
    floor: frozenset[int]
    targets: frozenset[int]
    boxes: frozenset[int]
    player: int

    @property
    def solved(self) -> bool:
        return self.boxes == self.targets

    @property
    def placed(self) -> int:
        return len(self.boxes & self.targets)

    @property
    def offsets(self) -> tuple[int, int, int, int]:
        """What each of `MOVES` adds to a cell's number."""
        return -self.width, self.width, -1, 1

    def after(self, move: str) -> "Board":
        """The board after a move, which changes nothing where it is blocked."""
        offset = self.offsets[MOVES.index(move)]
        ahead, boxes = self.player + offset, self.boxes
        if ahead not in self.floor:
            return self
        if ahead in boxes:
            if ahead + offset not in self.floor or ahead + offset in boxes:
                return self
            boxes = boxes - {ahead} | {ahead + offset}
        return Board(self.width, self.floor, self.targets, boxes, ahead)

    def walks(self) -> dict[int, tuple[str, ...]]:
        """The shortest walk to each cell that the player can reach without pushing."""
        free = self.floor - self.boxes
        directions = tuple(zip(MOVES, self.offsets, strict=True))
        found: dict[int, tuple[str, ...]] = {self.player: ()}
        queue = [self.player]
        for cell in queue:
            for move, offset in directions:
                if cell + offset in free and cell + offset not in found:
                    found[cell + offset] = (*found[cell], move)
                    queue.append(cell + offset)
        return found

    def distance(self, a: int, b: int) -> int:
        return abs(a // self.width - b // self.width) + abs(a % self.width - b % self.width)

    def render(self) -> str:
        cells = ["#"] * self.width**2
        for cell in self.floor:
            cells[cell] = "_"
        for cell in self.targets:
            cells[cell] = "O"
        for cell in self.boxes:
            cells[cell] = "√" if cell in self.targets else "X"
        cells[self.player] = "S" if self.player in self.targets else "P"
        text = "".join(cells)
        return "\n".join([text[start : start + self.width] for start in range(0, len(text), self.width)])


def find_grid(text: str) -> str:
    match = _GRID.search(text)
    if match is None:
        raise ValueError("the message holds no Sokoban grid")
    return match[0]


def parse_grid(grid: str) -> Board:
    letters = grid.replace("\n", "")

    def cells(kinds: str) -> frozenset[int]:
        return frozenset(cell for cell, letter in enumerate(letters) if letter in kinds)

    return Board(grid.index("\n"), cells("_OXP√S"), cells("O√S"), cells("X√"), min(cells("PS")))
