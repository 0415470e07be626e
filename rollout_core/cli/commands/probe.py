"""`rollout-lens probe`: play episodes and summarise them, or replay saved ones."""

import math
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from itertools import pairwise
from pathlib import Path

from rollout_core.cli import environment_options as options
from rollout_core.cli.output import add_json_option, print_json, print_table, warn
from rollout_core.envs.registry import Registry
from rollout_core.errors import LensError, UsageError
from rollout_core.probe import model
from rollout_core.probe.batch import Probe, run_probe
from rollout_core.probe.record import Record
from rollout_core.probe.replay import replay, saved_rows
from rollout_core.probe.saved import check_writable, probe_name, save
from rollout_core.probe.summary import Outcome, Summary, summarize, unjudged_warning
from rollout_core.text import count_of, number, one_line, percent

_BAR_WIDTH = 40


def configure(parser: ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("--env", help=options.SEVERAL_ENVS)
    subject.add_argument(
        "--replay", type=Path, metavar="PATH", help="play saved probes again, and exit with 1 if any differs"
    )
    parser.add_argument("--episodes", type=options.at_least(1), default=10, help="default: 10")
    options.add_play_options(parser)
    parser.add_argument(
        "--concurrency",
        type=options.at_least(1),
        default=model.CONCURRENCY,
        help="requests to the model at once (default: %(default)s)",
    )
    parser.add_argument(
        "--timeout",
        type=options.at_least(1),
        default=model.TIMEOUT,
        metavar="SECONDS",
        help="for one request to the model (default: %(default)s)",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="save the episodes in this folder")
    add_json_option(parser)


def run(args: Namespace) -> int:
    registry = options.registry_of(args)
    if args.replay:
        return _replay(args, registry)
    if server := options.server_of(args):
        server = server._replace(concurrency=args.concurrency, timeout=args.timeout)
    probes = [
        Probe(spec, args.difficulty, args.policy, args.episodes, args.seed, with_goals=bool(args.out))
        for spec in registry.select(args.env)
    ]
    if args.out:
        check_writable(args.out)
    # Setting every probe up first refuses a wrong request before anything is played.
    streams = options.collect(
        lambda: (run_probe(probe, server) for probe in probes), "Setting up", len(probes)
    )
    summaries, seconds = [], []
    with _saving(args.out, len(probes) * args.episodes) as keep:
        for probe, stream in zip(probes, streams, strict=True):
            started = time.perf_counter()
            records = options.collect(partial(map, keep, stream), "Playing", probe.episodes)
            seconds.append(time.perf_counter() - started)
            summaries.append(_summarize(records))
    if unjudged := unjudged_warning(summaries):
        warn(unjudged)
    several = registry.names_many(args.env)
    if args.json:
        items = list(map(_as_json, summaries, seconds))
        print_json(items if several else items[0])
    else:
        _print_statistics(summaries, seconds)
        for summary in summaries:
            _print_histogram(summary)
    return int(any(summary.n_errors == summary.n_episodes for summary in summaries))


@contextmanager
def _saving(folder: Path | None, planned: int) -> Iterator[Callable[[Record], Record]]:
    """Save the records that pass through the function yielded, also when Ctrl-C ends the block."""
    kept: list[Record] = []

    def keep(record: Record) -> Record:
        if folder:
            kept.append(record)
        return record

    try:
        yield keep
    finally:
        if folder and kept:
            path = one_line(str(save(kept, folder, probe_name(kept))))
            part = f"the first {len(kept):,} of {planned:,} episodes in " if len(kept) < planned else ""
            print(f"Saved {part}{path}", file=sys.stderr)


def _summarize(records: Sequence[Record]) -> Summary:
    problem = records[0].problem
    summary = summarize(problem.env, problem.difficulty, records[0].policy, list(map(Outcome.of, records)))
    if summary.errors:
        first = summary.errors[0]
        warn(
            f"{problem.env}: {summary.n_errors} of {count_of(summary.n_episodes, 'episode')} ended in an "
            f"error, and the statistics leave those out. Seed {first['seed']}: {first['error']}"
        )
    return summary


def _as_json(summary: Summary, seconds: float) -> dict[str, object]:
    keys = asdict(summary)
    del keys["n_unjudged"]
    return {**keys, "seconds": seconds}


def _print_statistics(summaries: Sequence[Summary], seconds: Sequence[float]) -> None:
    print(f"Policy {one_line(summaries[0].policy)}, difficulty {summaries[0].difficulty}\n")
    print_table(
        [
            "env",
            "episodes",
            "errors",
            "success",
            "95% interval",
            "reward",
            "std",
            "min",
            "max",
            "turns",
            "seconds",
        ],
        (
            [
                summary.env_id,
                f"{summary.n_episodes:,}",
                f"{summary.n_errors:,}",
                percent(summary.success_rate),
                summary.interval_text,
                number(summary.mean_reward),
                number(summary.std_reward),
                number(summary.min_reward),
                number(summary.max_reward),
                number(summary.mean_turns),
                f"{spent:.2f}",
            ]
            for summary, spent in zip(summaries, seconds, strict=True)
        ),
    )


def _print_histogram(summary: Summary) -> None:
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
    if args.out:
        raise UsageError("--replay saves nothing, so it takes no --out")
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
