import sys
from argparse import ArgumentParser, Namespace
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from rollout_core.analysis.filters import apply_filters
from rollout_core.analysis.matches import unsearched_warning
from rollout_core.catalog.catalog import Catalog
from rollout_core.cli.dump_options import (
    PATH_HELP,
    open_path,
    progress_bar,
    warn_all,
)
from rollout_core.cli.filter_options import add_filter_options, filters_of, optional_query
from rollout_core.cli.output import output_file, warn
from rollout_core.errors import UsageError
from rollout_core.export.exporting import SHAPES, export, leak_warning
from rollout_core.export.writers import WRITERS, format_of
from rollout_core.formats.tokens import load_tokenizer
from rollout_core.launch.dump_flags import add_dump_options, add_tokenizer_option


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help=PATH_HELP)
    parser.add_argument(
        "--as",
        dest="shape",
        choices=SHAPES,
        default=SHAPES[0],
        help="whole episodes (the default), chats for fine-tuning, preference pairs, or prompts for verl",
    )
    parser.add_argument("--format", choices=list(WRITERS), help="default: as FILE ends, else jsonl")
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, help="default: standard output")
    add_filter_options(parser)
    add_dump_options(parser)
    add_tokenizer_option(parser)


def run(args: Namespace) -> int:
    usual = "parquet" if args.shape == "prompts" and args.output else "jsonl"
    file_format = args.format or format_of(args.output, usual)
    if file_format == "parquet" and not args.output and sys.stdout.isatty():
        raise UsageError("Parquet is not text; give -o FILE")
    optional_query(args)
    tokenizer = load_tokenizer(args.tokenizer) if args.tokenizer else None
    catalog = open_path(args.paths, args)
    with progress_bar("Searching") if args.search else nullcontext(lambda done, total: None) as progress:
        found = apply_filters(catalog, filters_of(catalog, args), progress=progress)
    ids = found.listing.ids
    unsearched = unsearched_warning(found.share.without_response if found.share else 0)
    warn_all([*found.faults, *found.left_out, *unsearched])
    if len(catalog) and not len(ids):
        warn("no episodes match the filters")
    if leak := leak_warning(catalog, ids, args.shape):
        warn(f"{leak}; --split train leaves them out")
    if args.shape == "sft" and args.output and _is_among_results(args.output, args.paths):
        warn(f"{args.output} lies among the results, where its chats will be read as more episodes; move it")
    with _target(args.output, catalog) as file:
        remarks = export(catalog, ids, file, shape=args.shape, file_format=file_format, tokenizer=tokenizer)
        file.flush()
    warn_all(remarks)
    return 0


def _is_among_results(target: Path, paths: list[str]) -> bool:
    return any(target.resolve().is_relative_to(Path(path).resolve()) for path in paths)


def _target(path: Path | None, catalog: Catalog) -> AbstractContextManager[BinaryIO]:
    if path:
        return output_file(path, protected=catalog.source_paths())
    sys.stdout.flush()
    return nullcontext(sys.stdout.buffer)
