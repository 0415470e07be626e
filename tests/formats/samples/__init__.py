"""A small dump of every format, written by our own code. Each module here has a list `SAMPLES`."""

import importlib
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

# The problem and the reward of the three episodes that every sample holds, in this order.
EPISODES = ((0, 1), (0, 0), (1, 0))
# Put this in the tool's settings, if it saves any. It must not be shown or exported.
SECRET = "sk-never-to-be-shown"


class Sample(NamedTuple):
    """`write` fills an empty folder as the tool would, side files included, with the same bytes each time."""

    format: str
    write: Callable[[Path], object]
    key: str  # of the first episode. Users' labels hang on keys, so once released this never changes
    variant: str = ""  # tells apart the samples of one format
    success: tuple = (True, False, False)
    reward: tuple = (1, 0, 0)
    turns: tuple = (1, 1, 1)
    grouped: bool = True  # the first two are one group, and the third is another
    paired: bool = True  # the same, of their problems

    def __str__(self):
        return f"{self.format} {self.variant}".strip()


def all_samples():
    modules = [
        importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    ]
    return [sample for module in modules for sample in module.SAMPLES]
