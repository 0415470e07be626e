"""Running a pure function over many files on every core, where that is worth it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from rollout_core.errors import ReadError
from rollout_core.index.dump_file import Root
from rollout_core.storage import LOCAL


class FileOrPiece(Protocol):
    """All that must be known of it to share out the work."""

    @property
    def root(self) -> Root: ...
    @property
    def size(self) -> int: ...


Item = TypeVar("Item", bound=FileOrPiece)
Result = TypeVar("Result")
Progress = Callable[[int, int], None]  # files done, and files in all


class MapFiles(Protocol):
    """What `map_files` does on this machine, and `RayCluster.map_files` on others."""

    def __call__(
        self, work: Callable[[Item], Result], files: Sequence[Item], cost: Callable[[Item], int] = ...
    ) -> Iterator[tuple[Item, Result | ReadError]]: ...


DIED = "the process that was reading it died, perhaps for lack of memory"
_WORTH_A_PROCESS = 2**24  # bytes to read


def size_of(file: FileOrPiece) -> int:
    return file.size


def map_files(
    work: Callable[[Item], Result], files: Sequence[Item], cost: Callable[[Item], int] = size_of
) -> Iterator[tuple[Item, Result | ReadError]]:
    """Each file with its result, in the order of finishing. `work` must be picklable.

    `cost` is the bytes that it reads for a file. Starting processes takes longer than reading a few.
    """
    costs = list(map(cost, files))
    is_much = sum(costs) >= _WORTH_A_PROCESS
    if not is_much and sum(file.root.store != LOCAL for file in files) <= 1:
        return ((file, attempt(work, file)) for file in files)
    from rollout_core.index import pools  # which a warm run never needs

    return pools.in_processes(work, files, costs) if is_much else pools.in_threads(work, files)


def attempt(work: Callable[[Item], Result], file: Item) -> Result | ReadError:
    try:
        return work(file)
    except ReadError as error:
        return error
