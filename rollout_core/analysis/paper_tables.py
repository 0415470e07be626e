"""Leaderboards as Markdown and LaTeX: values with intervals, bold where they cannot be told from the best."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from rollout_core.analysis.leaderboard import Leaderboard, Rank
from rollout_core.analysis.methods import Side
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.summary import Breakdown, Summary
from rollout_core.analysis.verdicts import board_cautions
from rollout_core.analysis.wording import errors_fate
from rollout_core.runs.plan import Checkpoint
from rollout_core.stats import Estimate
from rollout_core.text import UNKNOWN, number, one_line, percent

_MOST_PARTS_ACROSS = 6
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "−": "$-$",
    "–": "--",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "§": r"\S{}",
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{chr(code): f"$\\{unicodedata.name(chr(code)).split()[-1].lower()}$" for code in range(0x3B1, 0x3CA)},
    **{"λ": r"$\lambda$", "ο": "o", "ς": r"$\varsigma$"},  # where Unicode's names are not TeX's
}


class PaperCell(NamedTuple):
    text: str
    interval: str = ""
    bold: bool = False


class PaperTable(NamedTuple):
    headers: list[str]
    text_columns: int  # the first ones, which align left
    rows: list[list[PaperCell]]
    note: str


def paper_table(
    rows: Sequence[Summary], boards: Sequence[Leaderboard], by: Breakdown, names: Mapping[Scope, str]
) -> PaperTable:
    """`rows` give the order. `names` are those of the environments or values that they are divided by."""
    cells = {}
    for board in boards:
        top = board.top
        for rank in board.ranks:
            cells[rank.summary.side, rank.summary.part.scope] = _value(rank, board, top)
    measures = list(dict.fromkeys(board.label + " (%)" * board.metric.is_rate for board in boards))
    measure = " or ".join(measures)
    sides, by_method = list(dict.fromkeys(row.side for row in rows)), by.by_method
    headers = ["Method" if by_method else "Run", "Step", *["Seeds"] * by_method]
    seeded = any(len(side.members) > 1 for side in sides)
    note = _note(measure, sides, rows, boards)

    def lead(side: Side) -> list[PaperCell]:
        step = UNKNOWN if side.name.step is None else str(side.name.step)
        seeds = side.seeds_text + "†" * (seeded and len(side.members) == 1)
        texts = [side.name.run, step + " (partial)" * side.partial, *[seeds] * by_method]
        return [PaperCell(text) for text in texts]

    if 0 < len(names) <= _MOST_PARTS_ACROSS:
        headers += names.values()
        body = [
            lead(side) + [cells.get((side, part), PaperCell(UNKNOWN)) for part in names] for side in sides
        ]
        return PaperTable(headers, 1, body, note)
    extras = _extra_columns(rows, rate=all(board.metric.is_rate for board in boards))
    body = [
        [
            *([PaperCell(names[row.part.scope])] if names else []),
            *lead(row.side),
            cells[row.side, row.part.scope],
            *(cell(row) for cell in extras.values()),
        ]
        for row in rows
    ]
    headers = [*[by.part_title] * bool(names), *headers, measure, *extras]
    return PaperTable(headers, 1 + bool(names), body, note)


def board_table(board: Leaderboard, by_method: bool) -> PaperTable:
    return paper_table([rank.summary for rank in board.ranks], [board], Breakdown(by_method), {})


def as_markdown(table: PaperTable) -> str:
    def spell(cell: PaperCell) -> str:
        text = _markdown_text(cell.text)
        return f"{f'**{text}**' if cell.bold else text} {cell.interval}".rstrip()

    rules = ["---" if column < table.text_columns else "---:" for column in range(len(table.headers))]
    lines = [list(map(_markdown_text, table.headers)), rules, *(list(map(spell, row)) for row in table.rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{_markdown_text(table.note)}\n"


def as_latex(table: PaperTable) -> str:
    """A `tabular` that needs no package. The note is a comment, to go into the caption."""

    def spell(cell: PaperCell) -> str:
        text = rf"\textbf{{{_latex_text(cell.text)}}}" if cell.bold else _latex_text(cell.text)
        return rf"{text} {{\scriptsize {_latex_text(cell.interval)}}}" if cell.interval else text

    def line(cells: Sequence[str]) -> str:
        # A [ or * at the start of a row would be read as an option of the \\ before it.
        return re.sub(r"^(?=\s*[\[*])", "{}", " & ".join(cells)) + r" \\"

    lines = [
        f"% {_latex_text(table.note)}",
        rf"\begin{{tabular}}{{{'l' * table.text_columns}{'r' * (len(table.headers) - table.text_columns)}}}",
        r"\hline",
        line(list(map(_latex_text, table.headers))),
        r"\hline",
        *(line(list(map(spell, row))) for row in table.rows),
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _value(rank: Rank, board: Leaderboard, top: Collection[Checkpoint]) -> PaperCell:
    text, interval, _ = _cell(rank.estimate, rate=board.metric.is_rate)
    marks = "‡" * (rank.standing == "lower, unproven") + "§" * rank.plays_others
    return PaperCell(text + marks, interval, rank.checkpoint in top)


def _cell(estimate: Estimate | None, *, rate: bool) -> PaperCell:
    def spell(value: float | None) -> str:
        return percent(value).removesuffix("%") if rate else number(value)

    if estimate is None:
        return PaperCell(UNKNOWN)
    interval = "" if estimate.low is None else f"[{spell(estimate.low)}, {spell(estimate.high)}]"
    return PaperCell(spell(estimate.value), interval)


def _extra_columns(rows: Sequence[Summary], *, rate: bool) -> dict[str, Callable[[Summary], PaperCell]]:
    """Those that say something about these rows."""
    columns: dict[str, Callable[[Summary], PaperCell]] = {}
    if any(row.success and row.unknown for row in rows):
        columns["Unknown"] = lambda row: PaperCell(f"{row.unknown:,}")
    if any(row.errors for row in rows):
        columns["Errors"] = lambda row: PaperCell(f"{row.errors:,}")
    if rate and any(
        row.reward and not (row.success and row.success.value == row.reward.value) for row in rows
    ):
        columns["Mean reward"] = lambda row: _cell(row.reward, rate=False)
    if not any(row.success or row.reward for row in rows):
        columns["Mean turns"] = lambda row: PaperCell(number(row.turns))
        columns["Mean length"] = lambda row: PaperCell(number(row.length))
    columns["Episodes"] = lambda row: PaperCell(f"{row.episodes:,}")
    return columns


def _note(measure: str, sides: Sequence[Side], rows: Sequence[Summary], boards: Sequence[Leaderboard]) -> str:
    excludes_errors = any(board.excludes_errors for board in boards)
    seeded = any(len(side.members) > 1 for side in sides)
    errors = sum(row.errors for row in rows)
    unknown = sum(max(row.unknown - row.errors * excludes_errors, 0) for row in rows if row.success)
    sentences = [
        f"{measure}, with 95% intervals {'across seeds' if seeded else 'over problems'}.",
        "Bold: the best, and those that cannot be told from it (Holm-corrected tests).",
        "The highest value is not bold where others beat it on shared problems: only those are."
        * any(rank.standing == "highest overall" for board in boards for rank in board.ranks),
        "† One seed, so any interval covers only the problems."
        * (seeded and any(len(side.members) == 1 for side in sides)),
        "‡ Its interval lies below the best's, but the sample is too small for the test to prove it."
        * any(rank.standing == "lower, unproven" for board in boards for rank in board.ranks),
        "Some play other problems than the best does (§), so their values cannot be set against it."
        * any(rank.plays_others for board in boards for rank in board.ranks),
        f"Episodes of unknown success ({unknown:,}) are left out." * bool(unknown),
        f"Episodes with an error ({errors:,}) {errors_fate(excludes_errors)}." * bool(errors),
        *(caution for board in boards for caution in board_cautions(board)),
    ]
    return " ".join(filter(None, sentences))


def _markdown_text(text: str) -> str:
    """An underscore within a word starts no emphasis."""
    return re.sub(r"[\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))


def _latex_text(text: str) -> str:
    unjoined = re.split(r"(?<=-)(?=-)", one_line(text))  # TeX would make a dash of two hyphens
    return "{}".join("".join(_LATEX.get(sign, sign) for sign in piece) for piece in unjoined)
