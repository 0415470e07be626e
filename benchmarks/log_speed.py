"""How long trainers' logs take to read: `python -m benchmarks.log_speed`. It writes 1 GB for a while."""

import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from rollout_core.trainer_logs.library import LogLibrary, log_roots
from tests.support import trainer_logs as logs

_MB = 10**6
_KEYS = [f"group_{number % 9}/metric_number_{number}/mean" for number in range(80)]
_OTHER_OUTPUT = "(WorkerDict pid=11) INFO 01-02 03:04:05 [engine.py:12] added request {'id': 7, 'n': 8}\n"


def _step_line(step: int, generator: random.Random) -> str:
    numbers = [generator.random() for _ in _KEYS]
    values = [f"np.float64({value})" if place % 3 == 0 else value for place, value in enumerate(numbers)]
    return str(logs.verl_console([(step, dict(zip(_KEYS, values, strict=True)))]))


def _write_console(folder: Path, other_lines: int) -> None:
    line = _step_line(0, random.Random(0)) + _OTHER_OUTPUT * other_lines
    with (folder / "train.log").open("w") as file:
        for step in range(200 * _MB // len(line)):
            file.write(line.replace("step:0", f"step:{step}"))


def _write_unrelated(folder: Path) -> None:
    for number in range(1000):
        (folder / f"{number}.log").write_text(_OTHER_OUTPUT * (_MB // len(_OTHER_OUTPUT)))


def _write_events(folder: Path) -> None:
    rows = [(step, dict.fromkeys(_KEYS, 0.5)) for step in range(2000)]
    (folder / "events.out.tfevents.1").write_bytes(logs.events(rows))


CASES: dict[str, Callable[[Path], None]] = {
    "200 MB console log, a step in every 100 kB": lambda folder: _write_console(folder, 1100),
    "200 MB console log of nothing but steps": lambda folder: _write_console(folder, 0),
    "TensorBoard, 2,000 steps of 80 keys": _write_events,
    "1,000 unrelated logs of 1 MB": _write_unrelated,
}


def _cpu_seconds(library: LogLibrary) -> float:
    started = time.process_time()
    library.refresh([])
    library.curves(())
    return time.process_time() - started


def main() -> None:
    for name, write in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder))
            library = LogLibrary(log_roots([folder]))
            first, unchanged = _cpu_seconds(library), _cpu_seconds(library)
            print(f"{name}: {first:.2f} s of CPU, then {unchanged:.3f} s while unchanged", end="")
            if (console := Path(folder, "train.log")).exists():
                logs.append(console, _step_line(10**6, random.Random(1)))
                print(f", and {_cpu_seconds(library):.2f} s for one more step", end="")
            print()


if __name__ == "__main__":
    main()
