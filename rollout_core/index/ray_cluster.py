"""Running a pure function over many files on a Ray cluster, whose workers only read and return."""

import logging
import os
import secrets
import signal
import socket
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, cast
from urllib.parse import urlsplit

from rollout_core.errors import LensError, ReadError, UsageError
from rollout_core.index import workers
from rollout_core.index.dump_file import DumpFile
from rollout_core.index.indexing import Piece
from rollout_core.index.workers import Item, Result
from rollout_core.storage import StoreError

_RETRIES = 3  # of a file whose worker died
_QUEUED_FOR_A_CORE = 4  # files
_PATIENCE = 10  # seconds
# Never credentials: Ray shows a job's environment to all who can see the cluster.
_PASSED_ON = ("ROLLOUT_LENS_FORMATS", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "FSSPEC_S3_ENDPOINT_URL")


class _OutOfReach(NamedTuple):
    """A worker's answer where it does not see the file that the driver sees."""


class RayCluster:
    """Connects when there is first something to read. `address` may be "local", which starts a cluster."""

    def __init__(self, address: str) -> None:
        self._address = address
        if address not in ("local", "auto"):
            _check_listening(address)
        self._ray = _imported_ray(address)
        self.fell_back = False  # some files were out of the workers' reach, and were read here

    def close(self) -> None:
        self._ray.shutdown()

    def map_files(
        self,
        work: Callable[[Item], Result],
        files: Sequence[Item],
        cost: Callable[[Item], int] = workers.size_of,
    ) -> Iterator[tuple[Item, Result | ReadError]]:
        """Like `workers.map_files`."""
        left_over = []
        for file, result in self._on_workers(work, files) if files else ():
            if isinstance(result, _OutOfReach):
                left_over.append(file)
            else:
                yield file, result
        self.fell_back |= bool(left_over)
        yield from workers.map_files(work, left_over, cost)

    def _on_workers(
        self, work: Callable[[Item], Result], files: Sequence[Item]
    ) -> Iterator[tuple[Item, Result | ReadError | _OutOfReach]]:
        ray = self._ray
        if not ray.is_initialized():
            self._connect()
        task = ray.remote(num_cpus=1, max_retries=_RETRIES)(_attempt_if_seen)
        most = _QUEUED_FOR_A_CORE * max(int(ray.cluster_resources().get("CPU", 0)), 1)
        waiting, running = iter(files), dict[Any, Item]()
        while True:
            running |= {task.remote(work, file): file for file in islice(waiting, most - len(running))}
            if not running:
                return
            for finished in ray.wait(list(running), timeout=1)[0]:
                yield running.pop(finished), self._result_of(finished)

    def _result_of(self, finished: Any) -> Any:
        faults = self._ray.exceptions
        try:
            return self._ray.get(finished)
        except (faults.WorkerCrashedError, faults.OutOfMemoryError, faults.NodeDiedError):
            return ReadError(workers.DIED)
        except faults.RayError as error:
            cause = str(error).strip().rpartition("\n")[2]
            advice = "; install rollout-lens on every node" if "ModuleNotFoundError" in str(error) else ""
            raise LensError(f"a worker of Ray at {self._address} failed: {cause}{advice}") from None

    def _connect(self) -> None:
        settings: dict[str, Any] = {"include_dashboard": False}
        if self._address != "local":
            # With our own code, the workers read as this process would, whichever release they have.
            passed = {name: os.environ[name] for name in _PASSED_ON if "@" not in os.environ.get(name, "@")}
            settings = {"runtime_env": {"py_modules": [str(Path(__file__).parents[1])], "env_vars": passed}}
        on_sigterm = signal.getsignal(signal.SIGTERM)
        try:
            self._ray.init(self._address, logging_level=logging.ERROR, log_to_driver=False, **settings)
        except Exception as error:  # Ray raises many kinds, as for another version of itself or of Python
            raise LensError(f"cannot use Ray at {self._address}: {' '.join(str(error).split())}") from None
        finally:
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray puts its own in place


def _attempt_if_seen(work: Callable[[Item], Result], file: Item) -> Result | ReadError | _OutOfReach:
    """Another node may lack the file, the credentials or a plug-in, or have other data at that path."""
    whole = file.file if isinstance(file, Piece) else cast(DumpFile, file)
    try:
        return workers.attempt(work, file) if whole.is_unchanged() else _OutOfReach()
    except StoreError:
        return _OutOfReach()


def _imported_ray(address: str) -> ModuleType:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == "local":
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system: loopback alone
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex())  # or Ray would save one in ~/.ray
    try:
        import ray
    except ImportError:
        raise LensError("--ray needs the extra ray: pip install 'rollout-lens[ray]'") from None
    return cast(ModuleType, ray)


def _check_listening(address: str) -> None:
    """Ray itself would go on trying for many minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise UsageError(f"--ray takes HOST:PORT, ray://HOST:PORT, auto or local, not {address!r}")
    try:
        socket.create_connection((host, port), _PATIENCE).close()
    except OSError as error:
        raise LensError(
            f"no Ray cluster answers at {address}: {(error.strerror or str(error)).lower()}"
        ) from None
