"""What `summary --format` prints."""

import csv
import io
from collections.abc import Sequence

from rollout_core.analysis.leaderboard import Leaderboard, boards_of
from rollout_core.analysis.paper_tables import as_latex, as_markdown, paper_table
from rollout_core.analysis.passes import PASS_AT_K, PASS_HAT_K
from rollout_core.analysis.records import AskedSummary, part_names, summary_records
from rollout_core.analysis.summary import common_k
from rollout_core.analysis.verdicts import board_cautions
from rollout_core.catalog.catalog import Catalog
from rollout_core.text import printable, spreadsheet_text


def summary_text(catalog: Catalog, asked: AskedSummary, table_format: str) -> tuple[str, list[str]]:
    """The table as "markdown", "latex" or "csv", and why its standings may mislead."""
    boards = boards_of(catalog, asked.rows, asked.by)
    cautions = [line for board in boards for line in board_cautions(board)]
    if table_format == "csv":
        return _as_csv(catalog, asked, boards), cautions
    table = paper_table(asked.rows, boards, asked.by, part_names(catalog, asked))
    return (as_latex if table_format == "latex" else as_markdown)(table), cautions


def _as_csv(catalog: Catalog, asked: AskedSummary, boards: Sequence[Leaderboard]) -> str:
    """The plain values of `--json`, then pass@k at the k that all allow, and each row's standing."""
    ranks = {(rank.summary.side, rank.summary.part): rank for board in boards for rank in board.ranks}
    k, text = common_k(asked.rows), io.StringIO()
    added = (f"pass@{k}", f"pass^{k}", "standing", "p_against_best")
    writer = csv.writer(text, lineterminator="\n")
    for position, (row, record) in enumerate(zip(asked.rows, summary_records(catalog, asked), strict=True)):
        cells = {key: value for key, value in record.items() if not isinstance(value, dict | list)}
        cells = {f"fields.{key}" if key in added else key: value for key, value in cells.items()}
        if k > 1:
            cells[f"pass@{k}"] = row.passes.values[PASS_AT_K].get(k)
            cells[f"pass^{k}"] = row.passes.values[PASS_HAT_K].get(k)
        rank = ranks[row.side, row.part]
        cells |= {"standing": rank.standing, "p_against_best": rank.p_value}
        if not position:
            writer.writerow(map(_safe, cells))
        writer.writerow(map(_safe, cells.values()))
    return text.getvalue()


def _safe(cell: object) -> object:
    return spreadsheet_text(printable(cell)) if isinstance(cell, str) else cell
