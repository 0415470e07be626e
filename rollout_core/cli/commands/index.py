from argparse import ArgumentParser, Namespace

from rollout_core.catalog.direct import require_dumps
from rollout_core.cli.dump_options import PATH_HELP, add_symlinks_option, progress_bar, warn_all
from rollout_core.index.discovery import roots_of
from rollout_core.index.library import Library
from rollout_core.runs.plan import Choices, make_plan
from rollout_core.text import count_of


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    add_symlinks_option(parser)


def run(args: Namespace) -> int:
    library = Library(roots_of([args.path]), follow_symlinks=args.follow_symlinks)
    with progress_bar("Indexing") as progress:
        library.refresh(progress)
    plan = make_plan(library.contents(), Choices())
    require_dumps(plan, args.path)
    warn_all(plan.warnings())
    episodes = count_of(sum(dump.info.episodes for dump in plan.dumps), "episode")
    runs = count_of(len({dump.run for dump in plan.dumps}), "run")
    print(f"Indexed {episodes} in {count_of(len(plan.dumps), 'dump')} of {runs}.")
    return 0
