from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping, Sequence
from typing import Any

from rollout_core.analysis.glance import Figure, Glance, Mean, glance_at, glance_by_env, recorded_by_env
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.direct import ReadDump, index_directly, read_directly
from rollout_core.cli.dump_options import PATH_HELP, warn_all
from rollout_core.cli.output import console, print_heading, print_table, warn
from rollout_core.episode import Episode
from rollout_core.errors import UsageError
from rollout_core.formats.ragen_inference import recorded_rates
from rollout_core.formats.tokens import load_tokenizer, with_decoded_text
from rollout_core.launch.dump_flags import add_dump_options, add_tokenizer_option, choices_of
from rollout_core.runs.plan import PlacedDump, require_dumps
from rollout_core.text import UNKNOWN, byte_size, count_of, number, one_line, percent
from rollout_core.transcript.terminal import episode_passages


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", nargs="?", help=PATH_HELP)
    parser.add_argument("--path", dest="named_path", metavar="PATH", help="the same as PATH")
    parser.add_argument("--n", type=_count, default=3, help="episodes to print from each dump (default 3)")
    parser.add_argument("--idx", type=_count, metavar="I", help="print only this episode, counted from 0")
    outcome = parser.add_mutually_exclusive_group()
    for flag, success, kind in (("--success_only", True, "successes"), ("--fail_only", False, "failures")):
        outcome.add_argument(
            flag, dest="outcome", action="store_const", const=success, help=f"print only {kind}"
        )
    parser.add_argument("--summary", action="store_true", help="print no episodes")
    parser.add_argument(
        "--max_len", type=_count, default=500, help="characters of each message (default 500; 0 for all)"
    )
    add_dump_options(parser)
    add_tokenizer_option(parser)


def run(args: Namespace) -> int:
    if (args.path is None) == (args.named_path is None):
        raise UsageError("give one dump or folder, either as PATH or after --path")
    path = args.named_path if args.path is None else args.path
    choices, read = choices_of(args), list[ReadDump]()
    if args.summary:
        catalog = index_directly(path, choices, follow_symlinks=args.follow_symlinks)
    else:
        read, catalog = read_directly(path, choices, follow_symlinks=args.follow_symlinks)
    require_dumps(catalog.plan, path)
    warn_all(catalog.plan.warnings())
    most = max(dump.info.episodes for dump in catalog.dumps)
    if args.idx is not None and args.idx >= most:
        raise UsageError(f"there is no episode {args.idx} among {count_of(most, 'episode')}, counted from 0")
    tokenizer = load_tokenizer(args.tokenizer) if args.tokenizer and not args.summary else None
    with_episodes = {each.dump.file.name: each for each in read if each.episodes}
    for position, dump in enumerate(catalog.dumps):
        print(end="\n\n" if position else "")
        _print_summary(catalog, dump)
        if dump.file.name in with_episodes:
            _print_episodes(with_episodes[dump.file.name], args, tokenizer)
    return 0


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def _print_summary(catalog: Catalog, dump: PlacedDump) -> None:
    whole = glance_at(catalog, dump)
    about = [dump.info.format or UNKNOWN, byte_size(dump.file.size), count_of(whole.episodes, "episode")]
    print_heading(f"{dump.file.name}: {', '.join(about)}")
    if not whole.episodes:
        return
    for label, text in _summary_lines(dump, whole).items():
        print(f"  {label + ':':<14}{one_line(text)}")
    print(one_line(f"  Success is {dump.rule.words}."))
    if dump.rule.kind == "unknown":
        print("  To say what counts as success, give a rule such as --success 'score >= 0.5'.")
    elif not whole.success.known:
        print("  That rule holds for its whole run, and finds nothing to go by in this dump.")
    if len(by_env := glance_by_env(catalog, dump)) > 1:
        _print_envs(by_env)
    _print_recorded(dump.info.metrics)


def _summary_lines(dump: PlacedDump, whole: Glance) -> dict[str, str]:
    def covering(mean: Mean, unit: str = "") -> str:
        if mean.value is None:
            return "unknown"
        rest = f", over the {mean.known:,} where it is known" if mean.known < whole.episodes else ""
        return number(mean.value) + unit + rest

    lines = {}
    if steps := dump.steps():
        several = f"{steps[0]} to {steps[-1]}, all {len(steps):,} pooled here; `summary` keeps them apart"
        lines["Step"] = several if len(steps) > 1 else str(steps[0])
    lines["Success"] = _success_text(whole)
    if not whole.success.known and (rates := recorded_rates(dump.info.metrics)):
        listed = ", ".join(f"{env} {percent(rate)}" for env, rate in rates.items())
        lines["Success"] = f"unknown for each episode; the rate that the trainer recorded is {listed}"
    lines["Mean reward"] = covering(whole.reward)
    lines["Mean score"] = covering(whole.score)
    lines["Mean turns"] = covering(whole.turns)
    if whole.turns.known:
        lines["Mean turns"] += f" (from {whole.turns.lowest:,.0f} to {whole.turns.highest:,.0f})"
    if whole.length.known:
        lines["Mean length"] = covering(whole.length, " characters written by the model")
    if skipped := dump.info.rows_skipped:
        lines["Rows skipped"] = f"{skipped:,}"
    return lines


def _success_text(glance: Glance) -> str:
    rate, known = glance.success.value, glance.success.known
    if rate is None:
        return "unknown"
    unknown = f"; unknown for {glance.episodes - known:,} more" if known < glance.episodes else ""
    return f"{percent(rate)} ({glance.successes:,} of {known:,}{unknown})"


def _print_envs(by_env: Mapping[str | None, Glance]) -> None:
    print()
    print_table(
        ["env", "episodes", "success", "mean reward", "mean turns"],
        (
            [
                *(env or UNKNOWN, f"{glance.episodes:,}", _success_text(glance)),
                *(number(glance.reward.value), number(glance.turns.value)),
            ]
            for env, glance in by_env.items()
        ),
    )


def _print_recorded(metrics: Mapping[str, float]) -> None:
    def cell(figure: Figure | None) -> str:
        return UNKNOWN if figure is None else (percent if figure.is_rate else number)(figure.value)

    if by_env := recorded_by_env(metrics):
        labels = list(dict.fromkeys(label for figures in by_env.values() for label in figures))
        print("\nRecorded by the trainer:")
        rows = ([env, *(cell(figures.get(label)) for label in labels)] for env, figures in by_env.items())
        print_table(["env", *labels], rows)
    if "response_length" in metrics:
        print(f"Recorded response length, over the whole dump: {number(metrics['response_length'])} tokens")


def _print_episodes(dump: ReadDump, args: Namespace, tokenizer: Any) -> None:
    batch, terminal = dump.reading.batch, console()
    episodes, note = _chosen(dump.episodes, args)
    print(f"\n{note}")
    if batch and tokenizer:
        episodes = [with_decoded_text(episode, batch, tokenizer) for episode in episodes]
    for episode in episodes:
        print()
        for text, style in episode_passages(episode, args.max_len or None):
            terminal.out(text, style=style)
    has_replies = any(message.role == "assistant" for episode in episodes for message in episode.messages)
    if batch and "responses" in batch.tensors and episodes and not has_replies and not tokenizer:
        warn(f"{dump.dump.file.name}: its responses are token ids; --tokenizer NAME turns them into text")


def _chosen(episodes: Sequence[Episode], args: Namespace) -> tuple[Sequence[Episode], str]:
    """The episodes to print, and a sentence on which they are."""
    if args.idx is not None:
        if args.outcome is not None:
            warn("--idx names one episode, whatever its outcome")
        found = episodes[args.idx : args.idx + 1]
        return found, f"{'Showing' if found else 'There is no'} episode {args.idx} of {len(episodes):,}."
    matching = [episode for episode in episodes if args.outcome in (None, episode.success)]
    noun = {None: "episode", True: "successful episode", False: "failed episode"}[args.outcome]
    note = f"Showing {min(args.n, len(matching)):,} of {count_of(len(matching), noun)}."
    if args.outcome is not None and (unknown := sum(episode.success is None for episode in episodes)):
        note += f" Success is unknown for {count_of(unknown, 'episode')}, left out here."
    return matching[: args.n], note
