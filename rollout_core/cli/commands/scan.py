import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

from rollout_core.analysis.listing import checkpoints_in
from rollout_core.analysis.matches import held_as_ids
from rollout_core.analysis.scanned import ScanStanding, scan_standing
from rollout_core.annotations import scans
from rollout_core.annotations.scans import SETTLED, Definition, Scan, ScanAnswer
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Ints
from rollout_core.cli.dump_options import (
    PATH_HELP,
    open_path,
    progress_bar,
)
from rollout_core.cli.filter_options import (
    add_checkpoint_options,
    add_query_options,
    optional_query,
    selection_of,
)
from rollout_core.cli.output import add_json_option, print_json, print_table, warn
from rollout_core.errors import LensError, UsageError
from rollout_core.launch.dump_flags import add_dump_options, add_tokenizer_option, choices_of
from rollout_core.probe.options import add_request_options, at_least, probe_options_of
from rollout_core.scans.functions import load_function
from rollout_core.scans.questions import question_of
from rollout_core.scans.rates import check_record, scan_rates
from rollout_core.scans.scanning import SAMPLE, Scanning, asked_ids, sampled_ids, saved_search, unasked_ids
from rollout_core.scans.wording import check_sentences, unanswered_doubt
from rollout_core.stopping import signals_as_a_request
from rollout_core.text import UNKNOWN, count_of, number, one_line, percent

_CAUSES_SHOWN = 5


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    parser.add_argument("--name", required=True, help="the values become the column scan.NAME")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--question", metavar="TEXT", help="ask a model; with none of these three, only report")
    kind.add_argument("--search", metavar="TEXT", help="yes for the episodes that contain this text")
    kind.add_argument("--function", metavar="MODULE:NAME", help="a Python function of an Episode")
    answer = parser.add_mutually_exclusive_group()
    answer.add_argument("--classes", metavar="A,B,C", help="the answers offered, in place of yes and no")
    answer.add_argument("--scale", metavar="LOW-HIGH", help="ask for a whole number, as in 1-5")
    size = parser.add_mutually_exclusive_group()
    size.add_argument(
        "--sample",
        type=at_least(1),
        metavar="N",
        help=f"episodes drawn at random from each checkpoint (default: {SAMPLE} for a question, else all)",
    )
    size.add_argument("--all", action="store_true", help="take every episode")
    parser.add_argument(
        "--endpoint", metavar="URL", help="an OpenAI-compatible server; its key is read from OPENAI_API_KEY"
    )
    parser.add_argument("--model", metavar="NAME", help="the model to ask for at that server")
    parser.add_argument(
        "--context",
        type=at_least(500),
        metavar="TOKENS",
        help="split transcripts to fit (default: when the server says that one does not)",
    )
    add_request_options(parser)
    add_query_options(parser)
    add_checkpoint_options(parser)
    add_json_option(parser)
    add_dump_options(parser)
    add_tokenizer_option(parser)


def run(args: Namespace) -> int:
    with redirect_stdout(sys.stderr):  # for what the user's own code prints
        name, task = scans.scan_name(args.name), _task(args)
    catalog = open_path(args.path, args)
    checkpoints = checkpoints_in(catalog, selection_of(catalog, args))
    if task is None:
        scan = scans.current_scans().get(name)
        if scan is None:
            raise UsageError(f"there is no scan {name!r} yet; give --question, --search or --function")
        _report(catalog, scan, asked_ids(catalog, scan, checkpoints), Counter(), args)
        return 0
    definition, work = task
    scan = scans.version_for(name, definition)
    usual = SAMPLE if scan.by_model and not args.all else None
    ids = sampled_ids(catalog, checkpoints, args.sample or usual)
    unasked = unasked_ids(catalog, scan, ids)
    if args.function and not args.tokenizer and (undecoded := int(held_as_ids(catalog)[ids].sum())):
        warn(f"in {count_of(undecoded, 'episode')} the function sees no response; --tokenizer decodes them")
    with signals_as_a_request() as stop:
        fault = None
        with redirect_stdout(sys.stderr), progress_bar("Scanning") as progress:
            scanning = Scanning(catalog, scan, stop, args.tokenizer, adopting=True)
            scanning.watch = _watcher(lambda: progress(scanning.statuses.total(), len(unasked)))
            try:
                work(scanning, unasked)
            except LensError as error:
                fault = error
        result = _report(catalog, scan, ids, scanning.statuses, args)
        if result["left"]:
            warn(f"{result['left']:,} episodes were not reached; the same command resumes the scan")
    if fault:
        raise fault
    return int(result["errors"] > 0 and not result["answered"] + result["reused"])


def _task(args: Namespace) -> tuple[Definition, Callable[[Scanning, Ints], None]] | None:
    server, query = probe_options_of(args).server(args.endpoint, args.model), optional_query(args)
    if args.question is not None:
        if server is None:
            raise UsageError("a question needs --endpoint URL and --model NAME")
        question = question_of(args.question, server.model, args.classes, args.scale)
        return question, lambda scanning, ids: scanning.ask_model(ids, server, args.context)
    if server or args.classes or args.scale:
        raise UsageError("--endpoint, --model, --classes and --scale go with --question TEXT")
    if args.function:
        function = load_function(args.function, choices_of(args), args.tokenizer)
        return function.definition, lambda scanning, ids: scanning.call_function(ids, function)
    return (saved_search(query), Scanning.search_text) if query else None


def _watcher(advance: Callable[[], None]) -> Callable[[ScanAnswer], None]:
    causes: set[str] = set()

    def watch(answer: ScanAnswer) -> None:
        if answer.status not in SETTLED and answer.reason not in causes and len(causes) < _CAUSES_SHOWN:
            causes.add(answer.reason)
            warn(answer.reason)
        advance()

    return watch


def _report(catalog: Catalog, scan: Scan, ids: Ints, new: Counter[Any], args: Namespace) -> dict[str, Any]:
    """`new` counts the statuses of this go. The others of `ids` were there before, or are still unasked."""
    stored = scans.statuses_of(scan)
    statuses = Counter(stored.get(key) for key in catalog.keys_of(ids.tolist()))
    settled, answered = (sum(counts[status] for status in SETTLED) for counts in (statuses, new))
    errors = statuses | new  # an episode whose dump cannot be read leaves nothing in the store
    is_current = scans.current_scans().get(scan.name, scan._replace(id=0)).id == scan.id
    standing = scan_standing(catalog.with_current_providers(), scan.column) if is_current else None
    scan = standing.scan if standing else scan
    result: dict[str, Any] = {
        "name": scan.name,
        "version": scan.version,
        "model_labelled": scan.by_model,
        "answered": answered,
        "reused": settled - answered,
        "errors": errors["unreadable"] + errors["failed"],
        "unclear": statuses["unclear"],
        "unreadable": errors["unreadable"],
        "failed": errors["failed"],
    }
    result["left"] = max(len(ids) - settled - result["errors"], 0)
    result |= {"rates": scan_rates(catalog, scan, ids), "check": check_record(standing and standing.check)}
    if args.json:
        print_json(result)
    else:
        _print_result(scan, result, standing)
    return result


def _print_result(scan: Scan, result: dict[str, Any], standing: ScanStanding | None) -> None:
    caveat = f" ({standing.caveat})" if standing and standing.caveat else ""
    print(one_line(f"{scan.column}, version {scan.version}{caveat}"))
    counts = ("answered", "reused", "unclear", "unreadable", "failed")
    print(
        ", ".join(f"{result[name]:,} {name}" for name in counts if result[name] or name in counts[:2]) + "\n"
    )
    value, spell = ("mean", number) if scan.value_kind == "number" else ("rate", percent)
    texts = ["run", "class"] if scan.value_kind == "text" else ["run"]
    rows = (
        [
            *(row[name] for name in texts),
            (UNKNOWN if row["step"] is None else str(row["step"])) + " (partial)" * row["partial"],
            *(f"{row[name]:,}" for name in ("episodes", "unknown")),
            spell(row[value]),
            UNKNOWN if row["ci_low"] is None else f"{spell(row['ci_low'])} to {spell(row['ci_high'])}",
        ]
        for row in result["rates"]
    )
    print_table([*texts, "step", "episodes", "unknown", value, "95% interval"], rows, text_columns=len(texts))
    if standing and standing.check and standing.checked:
        print("\n" + "\n".join([*check_sentences(standing.check), *unanswered_doubt(standing)]))
