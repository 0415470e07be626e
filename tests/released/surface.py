"""What a version offers to programs. At each release, record it: python -m tests.released.surface."""

import contextlib
import dataclasses
import importlib
import inspect
import io
import json
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

import rollout_core
import rollout_core.envs
from rollout_core.cli.main import COMMANDS, main
from tests.support.dumps import sample_dumps, write_scores

# Between them, these use every flag of the first release that does not start a server or ask a model.
COMMAND_LINES = [
    "summary run --json --by env --success score>0 --group-by level --layout (?P<step>[0-9]+)",
    "summary run --json",
    "compare run@1 run@2 --json --success score>0 --group-by level --follow-symlinks",
    "search answ.r run --json --regex --role assistant",
    "structure samples/ragen.pkl --json --verify",
    "export samples/ragen.pkl --format jsonl",
    "export run -o out.parquet",
    "report run --output out.html",
    "inspect --path run --n 1 --max_len 20 --fail_only",
    "inspect run/1.jsonl --idx 0",
    "inspect run --summary --success_only",
    "index run --follow-symlinks",
    "cache --clear",
    "probe --env Sokoban --difficulty 0 --episodes 2 --seed 1 --policy oracle --out probes --json",
    "probe --replay probes --json",
    "validate --env Sokoban --max-difficulty 0 --trials 1 --seed 1 --json",
    "audit --env Sokoban --seed 1 --json",
    "episode --env Sokoban --difficulty 0 --seed 1 --policy oracle --verbose",
    "difficulty --env Sokoban --range 0-1 --json",
    "smoke-test --env Sokoban --json",
]


def write_inputs(folder):
    sample_dumps(folder / "samples")
    for step in (1, 2):
        write_scores(folder / "run" / f"{step}.jsonl", [[0, 1], [step - 1, 0]], level=step)


def flags_of(command):
    """Each flag with its choices, and the number of values that it takes."""
    parser = ArgumentParser()
    importlib.import_module(f"rollout_core.cli.commands.{command.replace('-', '_')}").configure(parser)
    return {
        flag: {"takes_a_value": action.nargs != 0, "choices": sorted(action.choices or [])}
        for action in parser._actions
        for flag in action.option_strings
    }


def json_keys(line):
    """The dotted keys that a command prints. Raises if it fails."""
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    with contextlib.redirect_stdout(output):
        assert main(line.split()) == 0, line
    output.seek(0)
    if "--json" in line.split():
        return sorted(set(_keys(json.load(output))))
    return sorted(set(_keys(list(map(json.loads, output))))) if "jsonl" in line.split() else []


def python_names():
    """Each function with its arguments in order, and each class with its attributes."""
    return {
        f"{module.__name__}.{name}": _members(getattr(module, name))
        for module in (rollout_core, rollout_core.envs)
        for name in module.__all__
    }


def _members(offered):
    if inspect.isfunction(offered):
        parameters = inspect.signature(offered).parameters.values()
        return {
            "positional": [p.name for p in parameters if p.kind != p.KEYWORD_ONLY],
            "names": [p.name for p in parameters],
        }
    fields = dataclasses.fields(offered) if dataclasses.is_dataclass(offered) else ()
    positional = getattr(offered, "_fields", [field.name for field in fields if not field.kw_only])
    names = {*vars(offered), *(field.name for field in fields)}
    return {"positional": list(positional), "names": sorted(name for name in names if name[0] != "_")}


def _keys(value, prefix=""):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, prefix)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            yield from _keys(item, f"{prefix}{key}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_inputs(Path(scratch))
        keys = {line: json_keys(line) for line in COMMAND_LINES}
    flags = {command: flags_of(command) for command in COMMANDS}
    json.dump({"flags": flags, "keys": keys, "python": python_names()}, sys.stdout)
