"""What the command line sets for every case."""

from pathlib import Path
from typing import NamedTuple


class Settings(NamedTuple):
    dump: Path | None  # stands in for the made-up dump of the default size
    repeats: int | None  # None leaves each case its own number
