from argparse import ArgumentParser, Namespace

from rollout_core.cli.dump_options import PATH_HELP, add_symlinks_option, open_path
from rollout_core.text import count_of


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    add_symlinks_option(parser)


def run(args: Namespace) -> int:
    catalog = open_path(args.path, args)
    counts = {"episode": len(catalog), "dump": len(catalog.dumps), "run": len(catalog.runs)}
    print("Indexed {} in {} of {}.".format(*(count_of(count, noun) for noun, count in counts.items())))
    return 0
