"""The data sets, each made on first use and then kept. Deleting the folder makes them afresh."""

import hashlib
import json
import lzma
import multiprocessing
import shutil
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

from benchmarks.processes import CHECKOUT, BenchmarkError, tell
from benchmarks.verl_imitation import Batch, Row, agent_rows, append_rows, verl_rows, verl_rows_with_uids

FOLDER = Path(__file__).parent / ".data"
COPIES = 100
RELEASE = "63ba0e7"
_PICKLE = "val_rollouts.pkl"
_COUNTS = ".counts.json"  # hidden, so that it is not among the files that are indexed


class Lines(NamedTuple):
    """A folder of JSON Lines, and what was written to it."""

    folder: Path
    episodes: int
    successes: int

    def files(self) -> list[Path]:
        return sorted(self.folder.rglob("*.jsonl"))

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.files())


class Shape(NamedTuple):
    rows: Callable[[Batch], Iterable[Row]]
    runs: int
    steps: int
    episodes: int  # at each step
    characters: int  # in an episode
    one_file: bool = False
    copies: int = 1  # of the first run, itself included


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


def training_run() -> Lines:
    """250 steps of 1,024 rows of 2 kB."""
    return _runs("training-run", Shape(verl_rows, 1, 250, 1024, 2000))


def training_run_with_uids() -> Lines:
    return _runs("training-run-uids", Shape(verl_rows_with_uids, 1, 250, 1024, 2000))


def agent_run() -> Lines:
    """50 steps of 256 episodes of 10 to 70 kB."""
    return _runs("agent-run", Shape(agent_rows, 1, 50, 256, 40_000))


def long_file() -> Lines:
    """500 steps of 1,024 rows of 2 kB, in one file."""
    return _runs("long-file", Shape(verl_rows, 1, 500, 1024, 2000, one_file=True))


def small_dumps() -> Lines:
    return _runs("small-dumps", Shape(verl_rows, 20, 1000, 16, 400))


def sweep(runs: int, steps: int) -> Lines:
    """4,096 rows of 350 bytes at each step. The runs are copies of one another."""
    return _runs(f"sweep-{runs}x{steps}", Shape(verl_rows, 1, steps, 4096, 100, copies=runs))


def release() -> Path:
    """The source of the release that the speed targets were set against."""
    return _made(f"release-{RELEASE}", _write_release)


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


def _runs(name: str, shape: Shape) -> Lines:
    folder = _made(name, partial(_write_runs, shape))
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


def _write_runs(shape: Shape, folder: Path) -> None:
    successes = 0
    for run, step in product(range(shape.runs), range(shape.steps)):
        batch = Batch(step, shape.episodes, shape.characters, step / shape.steps, run * shape.steps + step)
        name = "rollouts.jsonl" if shape.one_file else f"{step}.jsonl"
        successes += append_rows(folder / f"run-{run}" / name, shape.rows(batch))
    for copy in range(1, shape.copies):
        shutil.copytree(folder / "run-0", folder / f"run-{copy}")
    episodes = shape.runs * shape.steps * shape.episodes
    (folder / _COUNTS).write_text(json.dumps([shape.copies * episodes, shape.copies * successes]))


def _write_release(folder: Path) -> None:
    archive = subprocess.run(["git", "archive", RELEASE], cwd=CHECKOUT, capture_output=True, check=False)
    if archive.returncode:
        raise BenchmarkError(f"it needs a clone with the commit {RELEASE}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
