"""Printing. Results go to standard output; progress and warnings go to standard error."""

import json
import math
import os
import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import orjson

from rollout_core.errors import LensError, UsageError
from rollout_core.text import one_line

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

_MOST_ROWS_STYLED = 1000  # rich takes a millisecond for each
_MOST_ITEMS_INDENTED = 200  # a longer list gets a line for each item, which is far quicker to write


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def console(*, stderr: bool = False, width: int | None = None) -> "Console":
    """A console that interprets no markup, since what it prints may come from a dump."""
    from rich.console import Console

    class PipedConsole(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # rich would exit with 1, which says that a check failed

    return PipedConsole(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def print_heading(text: str) -> None:
    """Bold on a terminal. Importing rich for one line would add a tenth to a quick command."""
    bold = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    print(f"\x1b[1m{one_line(text)}\x1b[0m" if bold else one_line(text))


def print_json(value: Any) -> None:
    if isinstance(value, list) and len(value) > _MOST_ITEMS_INDENTED:
        print("[", ",\n".join(f"  {_as_line(item)}" for item in value), "]", sep="\n")
    else:
        print(_as_json(value, indent=2))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence["str | Text"]], *, text_columns: int = 1
) -> None:
    """Print a table whole, however narrow the terminal. The first `text_columns` align left."""
    rows = list(rows)
    if len(rows) > _MOST_ROWS_STYLED:
        _print_plain_table(headers, rows, text_columns)
        return
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for position, header in enumerate(headers):
        table.add_column(one_line(header), justify="left" if position < text_columns else "right")
    for row in rows:
        table.add_row(*(one_line(cell) if isinstance(cell, str) else cell for cell in row))
    console(width=10_000).print(table)


@contextmanager
def output_file(path: Path, *, protected: Collection[Path]) -> Iterator[BinaryIO]:
    """A file that appears only once it is whole, and never in place of a dump or of one of `protected`."""
    from rollout_core.formats.recognition import is_dump

    target = path.resolve()
    if target in protected:
        raise UsageError(f"{path} is one of the files being read; choose another name")
    if is_dump(target):
        raise UsageError(
            f"{path} is a dump, and writing there would destroy its episodes; choose another name"
        )
    in_place = path.exists() and not path.is_file()  # such as /dev/stdout
    partial = path if in_place else target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with partial.open("wb") as file:
            if not in_place and target.exists():
                shutil.copymode(target, partial)
            yield file
        if not in_place:
            partial.replace(target)
    except OSError as error:
        raise LensError(f"{path}: cannot be written: {(error.strerror or str(error)).lower()}") from None
    finally:
        if not in_place and partial.exists():
            partial.unlink()


def warn(message: str) -> None:
    print(f"warning: {one_line(message)}", file=sys.stderr)


def _print_plain_table(headers: Sequence[str], rows: Sequence[Sequence[object]], text_columns: int) -> None:
    lines = [[one_line(str(cell)) for cell in row] for row in (headers, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    pads = [str.ljust if position < text_columns else str.rjust for position in range(len(headers))]
    for line in lines:
        print("  ".join([pad(cell, width) for pad, cell, width in zip(pads, line, widths, strict=True)]))


def _as_line(item: Any) -> str:
    """orjson is ten times quicker, but leaves unescaped the controls beyond ASCII, which steer terminals."""
    with suppress(orjson.JSONEncodeError):
        if (line := orjson.dumps(item)).isascii():
            return line.decode()
    return _as_json(item)


def _as_json(value: Any, indent: int | None = None) -> str:
    try:
        return json.dumps(value, indent=indent, allow_nan=False)
    except (ValueError, TypeError):
        return json.dumps(_strict(value), indent=indent, allow_nan=False)


def _strict(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return value
