"""The data sets, each made on first use and then kept. Deleting the folder makes them afresh."""

import hashlib
import json
import lzma
import multiprocessing
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.processes import tell
from benchmarks.verl_imitation import write_verl_lines

FOLDER = Path(__file__).parent / ".data"
COPIES = 100
EPISODES_PER_DUMP = 500
_PICKLE = "val_rollouts.pkl"
_COUNTS = ".counts.json"  # hidden, so that it is not among the files that are indexed
_LONG_FILE_EPISODES = 900_000


class Lines(NamedTuple):
    """A folder of JSON Lines, and what was written to it."""

    folder: Path
    episodes: int
    successes: int


def default_dump(substitute: Path | None) -> Path:
    if substitute is None:
        return _made("default", partial(_write_imitation, huge=False)) / _PICKLE
    with substitute.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    name = f"given-{digest[:12]}"
    return _made(name, partial(_write_given, substitute)) / _PICKLE


def huge_dump() -> Path:
    return _made("huge", partial(_write_imitation, huge=True)) / _PICKLE


def copies_of(dump: Path) -> Path:
    return _made(f"{dump.parent.name}-copies", partial(_write_copies, dump))


def sweep(runs: int, steps: int) -> Lines:
    return _lines(_made(f"sweep-{runs}x{steps}", partial(_write_sweep, runs, steps)))


def long_file() -> Lines:
    return _lines(_made("long-file", _write_long_file))


def preload(files: Iterable[Path]) -> None:
    """Read files into the page cache, so that whoever runs first does not pay for the disk."""
    for path in files:
        with path.open("rb") as file:
            while file.read(2**20):
                pass


def empty_cache(name: str) -> Path:
    shutil.rmtree(kept_cache(name), ignore_errors=True)
    return kept_cache(name)


def kept_cache(name: str) -> Path:
    return FOLDER / "caches" / name


def _made(name: str, write: Callable[[Path], None]) -> Path:
    folder, unfinished = FOLDER / name, FOLDER / f"{name}.unfinished"
    if not folder.exists():
        tell(f"Making the data set {name}, once")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        # Elsewhere, because memory used here would count towards the peak of every process measured later.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(write, unfinished).result()
        unfinished.rename(folder)
    return folder


def _lines(folder: Path) -> Lines:
    return Lines(folder, *json.loads((folder / _COUNTS).read_text()))


def _write_imitation(folder: Path, *, huge: bool) -> None:
    from benchmarks.ragen_imitation import DEFAULT, HUGE, write_ragen_dump

    write_ragen_dump(folder / _PICKLE, HUGE if huge else DEFAULT)


def _write_given(source: Path, folder: Path) -> None:
    data = source.read_bytes()
    (folder / _PICKLE).write_bytes(lzma.decompress(data) if source.suffix == ".xz" else data)


def _write_copies(dump: Path, folder: Path) -> None:
    for step in range(COPIES):
        (folder / f"global_step_{step}").mkdir()
        shutil.copyfile(dump, folder / f"global_step_{step}" / _PICKLE)


def _write_sweep(runs: int, steps: int, folder: Path) -> None:
    successes = sum(
        write_verl_lines(
            folder / f"run-{run}" / f"{step}.jsonl",
            step=step,
            episodes=EPISODES_PER_DUMP,
            sentences=4,
            rate=0.2 + 0.6 * step / steps,
            seed=run * steps + step,
        )
        for run in range(runs)
        for step in range(steps)
    )
    (folder / _COUNTS).write_text(json.dumps([runs * steps * EPISODES_PER_DUMP, successes]))


def _write_long_file(folder: Path) -> None:
    successes = write_verl_lines(
        folder / "1.jsonl", step=1, episodes=_LONG_FILE_EPISODES, sentences=21, rate=0.5, seed=0
    )
    (folder / _COUNTS).write_text(json.dumps([_LONG_FILE_EPISODES, successes]))
