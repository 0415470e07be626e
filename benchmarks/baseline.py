"""What users do today: its environment, its command and its answer."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.processes import Finished, measure, tell

VERL = "verl==0.6.1"
_HERE = Path(__file__).parent
_ENVIRONMENT = _HERE / ".venv"
_PYTHON = _ENVIRONMENT / "bin" / "python"
_REQUIREMENTS = _HERE / "baseline-requirements.txt"


class Answer(NamedTuple):
    import_seconds: float
    files: list[tuple[int, float]]  # rows and mean score


def prepare() -> None:
    stamp, wanted = _ENVIRONMENT / "installed.txt", f"{_REQUIREMENTS.read_text()}{VERL}\n"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    tell("Installing the baseline's environment, once")
    install = [str(_PYTHON), "-m", "pip", "install", "--quiet"]
    subprocess.run([sys.executable, "-m", "venv", "--clear", _ENVIRONMENT], check=True)
    subprocess.run([*install, "--requirement", _REQUIREMENTS], check=True)
    subprocess.run([*install, "--no-deps", VERL], check=True)
    stamp.write_text(wanted)


def load(files: Sequence[Path]) -> Finished:
    # -I keeps this folder's modules from shadowing those that verl imports.
    return measure([_PYTHON, "-I", _HERE / "verl_script.py", *files])


def answer_of(finished: Finished) -> Answer:
    return Answer(**json.loads(finished.output.splitlines()[-1]))
