"""`rollout-lens episode`: one episode, with what the policy could not see."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from rollout_core.cli import environment_options as options
from rollout_core.cli import episode_text as text
from rollout_core.cli.human_play import play_in_terminal
from rollout_core.cli.playing import play_and_keep
from rollout_core.envs.registry import DEFAULT_ENV
from rollout_core.probe.game import HUMAN, HumanGame
from rollout_core.probe.plan import Probe, check_probe
from rollout_core.probe.saved import check_writable


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--env", default=DEFAULT_ENV, help="default: %(default)s")
    options.add_play_options(parser, f"model or {HUMAN}, to play it yourself")
    parser.add_argument("--out", type=Path, metavar="DIR", help="save the episode in this folder")
    parser.add_argument(
        "--verbose", action="store_true", help="add whole tool results, the whole system prompt and timings"
    )


def run(args: Namespace) -> int:
    probe = Probe(options.registry_of(args).one(args.env), args.difficulty, args.policy, 1, args.seed)
    server = options.server_of(args)
    if args.policy == HUMAN and HUMAN not in probe.spec.policies:
        if args.out:
            check_writable(args.out)
        with closing(HumanGame(probe)) as game:
            play_in_terminal(game, args.out)
            return int(game.record.error is not None)
    check_probe(probe, server)
    (record,) = play_and_keep(probe, server, args.out)
    text.print_title(record)
    text.print_goal(record)
    text.print_opening(record, whole=args.verbose)
    for position in range(len(record.turns)):
        text.print_turn(record, position, whole=args.verbose, timed=args.verbose)
    text.print_result(record)
    return int(record.error is not None)
