"""`rollout-lens validate`: have the oracle play every level."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from rich.text import Text

from rollout_core.cli import environment_options as options
from rollout_core.cli.output import add_json_option, print_json, print_table, warn
from rollout_core.probe.options import at_least
from rollout_core.probe.validate import PROOF, Solvability, count_levels, search_evidence, validate, verdict
from rollout_core.text import count_of, one_line

_COLOURS = {"solvable": "green", "doubtful": "yellow", "unsolvable": "red", "unproven": "dim"}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--env", default="all", help=f"{options.SEVERAL_ENVS} (the default)")
    parser.add_argument("--max-difficulty", type=at_least(0), default=10, help="default: 10")
    parser.add_argument("--trials", type=at_least(1), default=20, help="per level (default: 20)")
    options.add_seed_option(parser)
    options.add_envs_options(parser)
    add_json_option(parser)


def run(args: Namespace) -> int:
    specs = options.registry_of(args).select(args.env)
    levels = options.collect(
        lambda: validate(specs, args.max_difficulty, args.trials, args.seed),
        "Validating",
        count_levels(specs, args.max_difficulty),
    )
    if args.json:
        print_json([_as_json(level, args.seed) for level in levels])
    else:
        _print_levels(levels, args.trials)
    for env_id in dict.fromkeys(level.env_id for level in levels if level.solvable_rate is None):
        warn(f"the solvability of {env_id} is unproven: {PROOF}")
    for sentence in search_evidence(levels):
        warn(sentence)
    return int(any(level.failed for level in levels))


def _as_json(level: Solvability, first_seed: int) -> dict[str, Any]:
    proven = level.solvable_rate is not None  # a search has seeds of its own
    failures = [
        {
            "trial": record.problem.seed - first_seed if proven else None,
            "seed": record.problem.seed,
            "error": record.outcome,
        }
        for record in level.failures
    ]
    return {**level._asdict(), "failures": failures}


def _print_levels(levels: Sequence[Solvability], trials: int) -> None:
    print(f"Share of {count_of(trials, 'episode')} that the oracle solves, by difficulty\n")
    top = max(level.difficulty for level in levels)
    print_table(
        ["env", *map(str, range(top + 1))],
        ([env_id, *map(_cell, own)] for env_id, own in groupby(levels, key=lambda level: level.env_id)),
    )
    print()
    for level in levels:
        for outcome in dict.fromkeys(record.outcome for record in level.failures):
            seeds = ", ".join(str(x.problem.seed) for x in level.failures if x.outcome == outcome)
            print(one_line(f"{level.env_id}, difficulty {level.difficulty}, seeds {seeds}: {outcome}"))
    print(verdict(levels))


def _cell(level: Solvability) -> Text:
    return Text(level.text, style=_COLOURS[level.grade])
