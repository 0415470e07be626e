from argparse import ArgumentParser, Namespace

from rollout_core.analysis.addresses import ADDRESS_HELP
from rollout_core.analysis.behaviour.paths import changes_at
from rollout_core.analysis.behaviour.ranking import Ranking, ranked
from rollout_core.analysis.behaviour.rows import HACK_CAVEAT
from rollout_core.analysis.behaviour.top import no_change_words
from rollout_core.cli.dump_options import open_path, progress_bar, warn_all
from rollout_core.cli.output import add_json_option, print_json
from rollout_core.cli.scope_options import add_split_option
from rollout_core.launch.dump_flags import add_dump_options
from rollout_core.text import one_line

_PRINTED = 15  # changes for each run


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a run, whose early and late checkpoints are compared")
    parser.add_argument(
        "b", metavar="B", nargs="?", help=f"compare with this instead; each is {ADDRESS_HELP}"
    )
    parser.add_argument("--outcomes", action="store_true", help="compare A's successes with its failures")
    add_split_option(parser, "all, or with B validation")
    add_json_option(parser)
    add_dump_options(parser)


def run(args: Namespace) -> int:
    with progress_bar("Reading text") as progress:
        rankings = changes_at(
            args.a,
            args.b,
            lambda path: open_path(path, args),
            outcomes=args.outcomes,
            split=args.split,
            progress=progress,
        )
    changes = ranked([change for ranking in rankings for change in ranking.changes])
    if args.json:
        warn_all([line for ranking in rankings for line in ranking.warnings(named=len(rankings) > 1)])
        print_json([change.record() for change in changes])
        return 0
    print(*("\n".join(map(one_line, _lines(ranking))) for ranking in rankings), sep="\n\n")
    if any(change.is_rising_and_rewarded for change in changes):
        print("", HACK_CAVEAT, sep="\n")
    return 0


def _lines(ranking: Ranking) -> list[str]:
    lines = [str(ranking.question), *ranking.cautions, ""]
    for place, change in enumerate(ranking.changes[:_PRINTED], 1):
        details = [change.onset_words, change.prompts, change.payoff_words, *change.remarks]
        details.append(f"For example: {change.example}" if change.example else "")
        lines += [f"{place:>2}. {change.headline}", *(f"    {line}" for line in details if line)]
    if (rest := len(ranking.changes) - _PRINTED) > 0:
        lines.append(f"    and {rest} more, which --json lists")
    if not ranking.changes:
        lines.append(no_change_words(ranking))
    return [*lines, "", *ranking.coverage, *ranking.sampling]
