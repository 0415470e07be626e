"""`rollout-lens probe`: play episodes and summarise them, or replay saved ones."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path

from rollout_core.cli import environment_options as options
from rollout_core.cli.output import add_json_option, print_json, print_table, warn
from rollout_core.cli.playing import CommandProbes, journal_for
from rollout_core.envs.registry import Registry
from rollout_core.errors import LensError, UsageError
from rollout_core.models.failures import KeyRefusedError
from rollout_core.probe.caveats import caveats, gradient_sentence
from rollout_core.probe.options import add_rollouts_option, at_least
from rollout_core.probe.plan import Probe, check_probe
from rollout_core.probe.replay import replay, saved_rows
from rollout_core.probe.summary import ProbeSummary
from rollout_core.stopping import signals_as_a_request
from rollout_core.text import count_of, number, one_line, percent

_BAR_WIDTH = 40


def configure(parser: ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("--env", help=options.SEVERAL_ENVS)
    subject.add_argument(
        "--replay", type=Path, metavar="PATH", help="play saved probes again, and exit with 1 if any differs"
    )
    parser.add_argument(
        "--episodes",
        type=at_least(1),
        default=10,
        help="problems, each played --rollouts times (default: 10)",
    )
    add_rollouts_option(parser)
    options.add_play_options(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="save the episodes in this folder")
    parser.add_argument(
        "--resume", action="store_true", help="play only what the saved probe lacks, and its errors again"
    )
    add_json_option(parser)


def run(args: Namespace) -> int:
    registry = options.registry_of(args)
    if args.replay:
        return _replay(args, registry)
    server = options.server_of(args)
    settings = (args.difficulty, args.policy, args.episodes, args.seed)
    probes = [
        Probe(spec, *settings, with_goals=bool(args.out or server), rollouts=args.rollouts)
        for spec in registry.select(args.env)
    ]
    for probe in probes:
        check_probe(probe, server)
    playing = CommandProbes(probes, server, journal_for(probes, server, args.out, resume=args.resume))
    refusal = None
    with signals_as_a_request() as stop:
        try:
            playing.play(stop)
        except KeyRefusedError as error:
            refusal = error
        summaries = playing.summaries()
        _warn_of_gaps(summaries, stopped=bool(refusal) or stop.is_set())
    if args.json:
        items = [_as_json(summary, playing.seconds[summary.env_id]) for summary in summaries]
        print_json(items if registry.names_many(args.env) else items[0])
    else:
        _print_statistics(summaries, playing.seconds)
        for summary in summaries:
            _print_histogram(summary)
    if refusal:
        raise LensError(f"the probe stopped, since {refusal}")
    return int(any(summary.n_errors == summary.n_episodes or summary.n_missing for summary in summaries))


def _warn_of_gaps(summaries: Sequence[ProbeSummary], *, stopped: bool) -> None:
    for summary in summaries:
        if summary.errors:
            warn(
                f"{summary.env_id}: {summary.n_errors} of {count_of(summary.n_episodes, 'episode')} ended in "
                "an error, and the statistics leave those out."
            )
        if summary.n_missing and not stopped:
            warn(f"{summary.env_id} kept hanging, so {summary.n_missing:,} more were not played.")
    for sentence in caveats(summaries):
        warn(sentence)


def _as_json(summary: ProbeSummary, seconds: float) -> dict[str, object]:
    keys = asdict(summary)
    del keys["n_unjudged"], keys["groups"]
    return {**keys, "seconds": seconds}


def _print_statistics(summaries: Sequence[ProbeSummary], seconds: Mapping[str, float]) -> None:
    columns: dict[str, Callable[[ProbeSummary], str]] = {
        "env": lambda x: x.env_id,
        "episodes": lambda x: f"{x.n_episodes:,}",
        "errors": lambda x: f"{x.n_errors:,}",
        "cut": lambda x: f"{x.n_cut:,}",
        "success": lambda x: percent(x.success_rate),
        "95% interval": lambda x: x.interval_text,
        "reward": lambda x: number(x.mean_reward),
        "std": lambda x: number(x.std_reward),
        "min": lambda x: number(x.min_reward),
        "max": lambda x: number(x.max_reward),
        "turns": lambda x: number(x.mean_turns),
        "seconds": lambda x: f"{seconds[x.env_id]:.2f}",
    }
    if not summaries[0].of_a_model:
        del columns["cut"]
    print(f"Policy {one_line(summaries[0].policy)}, difficulty {summaries[0].difficulty}\n")
    print_table(list(columns), ([text(summary) for text in columns.values()] for summary in summaries))
    if grouped := [summary for summary in summaries if summary.n_groups]:
        print("", *(one_line(f"{x.env_id}: {gradient_sentence(x)}") for x in grouped), sep="\n")


def _print_histogram(summary: ProbeSummary) -> None:
    tallest = max(summary.reward_histogram)
    if not tallest:
        return
    print(f"\nReward histogram of {one_line(summary.env_id)}")
    for (low, high), count in zip(pairwise(summary.reward_bin_edges), summary.reward_histogram, strict=True):
        bar = "█" * math.ceil(_BAR_WIDTH * count / tallest)
        print(f"{low:+6.1f} to {high:+5.1f} {count:6,} {bar}".rstrip())
    if summary.reasons:
        print(one_line("Ended by " + ", ".join(f"{why} {count:,}" for why, count in summary.reasons.items())))


def _replay(args: Namespace, registry: Registry) -> int:
    if args.out or args.resume:
        raise UsageError("--replay saves nothing, so it takes no --out and no --resume")
    results = options.collect(lambda: replay(saved_rows(args.replay), registry.specs), "Replaying")
    if not results:
        raise LensError(f"{args.replay} holds no saved probe")
    mismatches = [mismatch for mismatch in results if mismatch]
    if args.json:
        print_json({"n_episodes": len(results), "mismatches": [item._asdict() for item in mismatches]})
    else:
        for env_id, difficulty, seed, detail in mismatches:
            print(one_line(f"{env_id}, difficulty {difficulty}, seed {seed}: {detail}"))
        print(f"{len(results) - len(mismatches):,} of {count_of(len(results), 'episode')} replayed exactly.")
    return int(bool(mismatches))
