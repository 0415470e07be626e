"""Where a dump lies among runs and steps, for a tool whose paths would mislead the usual guess."""

from collections.abc import Sequence
from typing import NamedTuple


class Placement(NamedTuple):
    """The run is the dump's folders, less `levels` and `noise`, then `name`, then `split`.

    The file's own name plays no part. For AReaL's `trial/eval-rollout/20/7.jsonl` it is
    `Placement(levels=2, split="eval", step=20)`, which gives the run `trial/eval`.
    """

    levels: int = 0  # the innermost folders that are no part of the run's name; a folder dump's own counts
    name: str = ""
    split: str | None = None
    step: int | None = None  # for rows that give none. With None, the dropped folders are not asked either
    noise: Sequence[str] = ()  # folders that are left out of the run's name wherever they stand
    # Such as its time. It joins the run's name only where one environment would otherwise count twice.
    occasion: str = ""
