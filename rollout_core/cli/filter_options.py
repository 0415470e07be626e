"""The flags that choose episodes as the Episodes page's filters do."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from rollout_core.analysis.fates import FATES
from rollout_core.analysis.filters import Filters
from rollout_core.analysis.listing import OUTCOMES, Selection, checkpoints_in
from rollout_core.analysis.scope import chosen_scope
from rollout_core.analysis.splits import of_split
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.search import Query
from rollout_core.cli.scope_options import add_split_option
from rollout_core.errors import UsageError
from rollout_core.values import as_step


def add_checkpoint_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--run", action="append", default=[], metavar="NAME", help="a run's name or a glob (may be repeated)"
    )
    parser.add_argument("--step", action="append", default=[], type=_step, help="may be repeated")
    add_split_option(parser)


def add_query_options(parser: ArgumentParser) -> None:
    parser.add_argument("--regex", action="store_true", help="the text is a regular expression")
    parser.add_argument("-i", "--ignore-case", action="store_true", help="match the text in any letter case")
    parser.add_argument("--role", help="search only messages of this role, such as assistant or tool")


def add_filter_options(parser: ArgumentParser) -> None:
    add_checkpoint_options(parser)
    parser.add_argument("--env", action="append", default=[], metavar="NAME", help="may be repeated")
    parser.add_argument("--dump", default="", help="one dump, by its path within PATH")
    parser.add_argument("--problem", default="", metavar="ID", help="one problem, by its id")
    parser.add_argument("--outcome", choices=OUTCOMES, type=str.lower)
    parser.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="CONDITION",
        help="such as 'reward >= 0.5' or 'label.hack == 1' (may be repeated)",
    )
    parser.add_argument(
        "--fate",
        choices=FATES,
        type=str.lower,
        help="only the problems with this fate in their run, as `problems` lists them",
    )
    parser.add_argument("--signal", default="", metavar="KEY", help="the episodes behind a Health signal")
    parser.add_argument("--search", metavar="TEXT", help="only episodes that contain this text")
    add_query_options(parser)
    parser.add_argument("--sort", default="", metavar="COLUMN", help="--sort=-COLUMN puts the highest first")


def optional_query(args: Namespace) -> Query | None:
    if args.search is None and (args.regex or args.ignore_case or args.role):
        raise UsageError("--regex, --ignore-case and --role go with --search TEXT")
    return None if args.search is None else query_of(args.search, args)


def query_of(text: str, args: Namespace) -> Query:
    """Raises `UsageError` for a bad expression, before any dump is read."""
    if not text:
        raise UsageError("TEXT is empty")
    role = args.role and args.role.lower()
    query = Query(text, args.regex, role, ignore_case=args.ignore_case, tokenizer=args.tokenizer)
    query.pattern()
    return query


def selection_of(catalog: Catalog, args: Namespace) -> Selection:
    """Raises `UsageError` for a name that is not there, so that a slip of the hand gives no short file."""
    runs = getattr(args, "run", ())
    place = Selection(
        chosen_scope(catalog, runs, getattr(args, "env", ())),
        tuple(getattr(args, "step", ())),
        getattr(args, "dump", ""),
        getattr(args, "problem", ""),
        args.split or "",
    )
    of_split(catalog, place.scope, args.split)
    for step in place.steps:
        if not checkpoints_in(catalog, place._replace(steps=(step,))):
            raise UsageError(f"there is no checkpoint at step {step}{' in these runs' * bool(runs)}")
    if place.dump and not catalog.dump_named(place.dump):
        raise UsageError(f"there is no dump {place.dump!r}")
    return place


def filters_of(catalog: Catalog, args: Namespace) -> Filters:
    return Filters(
        selection_of(catalog, args),
        args.outcome or "",
        tuple(args.where),
        args.signal,
        args.fate or "",
        optional_query(args),
        args.sort,
    )


def _step(text: str) -> str:
    if text != "None" and as_step(text) is None:
        raise ArgumentTypeError(f"{text!r} is not a whole number")
    return str(as_step(text))
