from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rollout_core.analysis.listing import place_mask
from rollout_core.analysis.readable import readable_episodes
from rollout_core.annotations import labels
from rollout_core.annotations.label_files import read_label_file
from rollout_core.annotations.labels import Label
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Mask
from rollout_core.cli.dump_options import PATH_HELP, open_path
from rollout_core.cli.filter_options import selection_of
from rollout_core.cli.output import add_json_option, output_file, print_json, print_table, warn
from rollout_core.cli.scope_options import add_split_option
from rollout_core.errors import LensError, UsageError
from rollout_core.export.writers import WRITERS, Sheet, format_of
from rollout_core.launch.dump_flags import add_dump_options
from rollout_core.text import count_of, one_line, shorten

_COLUMNS = (
    dict.fromkeys((*Label._fields, "dump", "index"), pa.string())
    | dict.fromkeys(("message", "index"), pa.int64())
    | {"value": pa.bool_()}
)
_WORDS = {True: "yes", False: "no", None: ""}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    action = parser.add_mutually_exclusive_group()
    action.add_argument(
        "-o", "--output", metavar="FILE", type=Path, help="write them as CSV if FILE ends so, else JSON Lines"
    )
    action.add_argument(
        "--import",
        dest="source",
        metavar="FILE",
        type=Path,
        help="merge JSON Lines or CSV with key, name, value and note",
    )
    action.add_argument("--undo", action="store_true", help="take back the last change, such as an import")
    parser.add_argument("--overwrite", action="store_true", help="let an import replace labels that differ")
    add_json_option(parser)
    add_split_option(parser)
    add_dump_options(parser)


def run(args: Namespace) -> int:
    if args.overwrite and not args.source:
        raise UsageError("--overwrite goes with --import FILE")
    if format_of(args.output) == "parquet":
        raise UsageError("labels are written as JSON Lines or CSV")
    catalog = open_path(args.path, args)
    chosen = place_mask(catalog, selection_of(catalog, args))
    if args.source:
        return _import(catalog, chosen, args)
    records = _records(catalog, chosen, _undo(catalog, chosen) if args.undo else labels.all_labels())
    if args.output:
        with output_file(args.output, protected=catalog.source_paths()) as file:
            WRITERS[format_of(args.output)](Sheet(_COLUMNS, records), file)
    if args.json:
        print_json(records)
    elif args.output:
        print(one_line(f"Wrote {count_of(len(records), 'label')} to {args.output}."))
    else:
        print("Taken back:\n" * args.undo, end="")
        _print_labels(records)
    return 0


def _placed(catalog: Catalog, chosen: Mask, keys: list[str]) -> dict[str, int]:
    """The first episode here that has each key."""
    found = catalog.ids_with_keys(keys).items()
    return {key: episode_id for key, ids in found for episode_id in reversed(ids) if chosen[episode_id]}


def _records(catalog: Catalog, chosen: Mask, given: list[Label]) -> list[dict[str, Any]]:
    ids, columns = _placed(catalog, chosen, [label.key for label in given]), catalog.columns
    return [
        label._asdict()
        | {
            "dump": catalog.dumps[columns.dump[ids[label.key]]].file.name,
            "index": int(columns.position[ids[label.key]]),
        }
        for label in sorted((label for label in given if label.key in ids), key=lambda label: ids[label.key])
    ]


def _print_labels(records: list[dict[str, Any]]) -> None:
    if not records:
        print("These episodes have no labels. Give some on the Episodes page, or with --import FILE.")
        return
    rows = (
        [
            f"{record['dump']}:{record['index']}",
            str(record["message"] or ""),
            record["name"] or "",
            _WORDS[record["value"]],
            record["author"] or "",
            shorten(record["note"] or "", 80),
        ]
        for record in records
    )
    print_table(["episode", "message", "name", "value", "author", "note"], rows, text_columns=6)


def _undo(catalog: Catalog, chosen: Mask) -> list[Label]:
    change = labels.last_change(_placed(catalog, chosen, labels.keys_ever_labelled()))
    if change is None:
        raise LensError("there is no change to these episodes' labels to take back")
    return labels.undo(change)


def _import(catalog: Catalog, chosen: Mask, args: Namespace) -> int:
    file = read_label_file(args.source)
    ids = _placed(catalog, chosen, [label.key for _, label in file.labels])
    unplaced = [(line, label) for line, label in file.labels if label.key not in ids]
    placed = [(line, label) for line, label in file.labels if label.key in ids]
    astray = _beyond_the_last_message(catalog, ids, placed)
    merged = labels.merge([label for _, label in placed], overwrite=args.overwrite)
    fate = "was replaced" if args.overwrite else "is kept; --overwrite replaces it"
    unread = shorten(", ".join(sorted(file.unread_columns)), 200)
    for remark in (
        *[f"these columns are not read: {unread}; a label has {', '.join(Label._fields)}"] * bool(unread),
        *(f"line {line} is left out: {cause}" for line, cause in file.faults),
        *(f"line {line}: no episode here has the key {label.key}" for line, label in unplaced),
        *(f"line {line} is taken, though its episode has no message {number}" for line, number in astray),
        *(
            f"conflict on {old.key}: the file has {_in_words(new)}, and {_in_words(old)} {fate}"
            for old, new in merged.conflicts
        ),
    ):
        warn(f"{args.source}: {remark}")
    counts = {
        "added": merged.added,
        "unchanged": merged.unchanged,
        "replaced": len(merged.conflicts) * args.overwrite,
        "conflicts": len(merged.conflicts) * (not args.overwrite),
        "unplaced": len(unplaced),
        "unreadable": len(file.faults),
    }
    if args.json:
        print_json(counts)
    else:
        print(
            ", ".join(f"{count:,} {name}" for name, count in counts.items() if count or name == "added") + "."
        )
    return int(bool(file.faults or unplaced) and not ids)


def _beyond_the_last_message(
    catalog: Catalog, ids: dict[str, int], placed: list[tuple[int, Label]]
) -> list[tuple[int, int]]:
    """Lines, and the messages that they name. A response held as token ids has messages yet to be decoded."""
    cited = sorted((ids[label.key], line, label.message) for line, label in placed if label.message)
    readables = readable_episodes(catalog, np.array([each[0] for each in cited], dtype=np.int64))
    return sorted(
        (line, number)
        for (_, line, number), (episode, has_reply) in zip(cited, readables, strict=True)
        if has_reply and number > len(episode.messages) + bool(episode.final_state)
    )


def _in_words(label: Label) -> str:
    value = f"{label.name}: {_WORDS[label.value]}" if label.value is not None else ""
    note = f"the note {shorten(label.note, 40)!r}" if label.note else ""
    return " with ".join(filter(None, [value, note]))
