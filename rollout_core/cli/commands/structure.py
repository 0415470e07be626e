import json
from argparse import ArgumentParser, Namespace
from typing import Any

from rollout_core.analysis.previews import glimpse, row_preview, shape_text
from rollout_core.analysis.structure import Structure, read_structure
from rollout_core.cli.dump_options import warn_all
from rollout_core.cli.output import add_json_option, print_json, print_table, warn
from rollout_core.dataproto import plain
from rollout_core.errors import ReadError, UsageError
from rollout_core.formats.secrets import without_secrets
from rollout_core.index.discovery import DumpFile, roots_of, scan
from rollout_core.launch.dump_flags import add_formats_option
from rollout_core.text import byte_size, count_of, one_line, printable


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="FILE", help="one dump")
    parser.add_argument(
        "--verify", action="store_true", help="read every tensor and check its checksum; exits 1 on damage"
    )
    add_formats_option(parser)
    add_json_option(parser)


def run(args: Namespace) -> int:
    found = _one_dump(args.path)
    try:
        structure = read_structure(found)
        warn_all([f"{found.name}: {fault.cause}" for fault in structure.faults])
        damaged = _damaged_members(structure) if args.verify else None
        if args.json:
            print_json(_record(structure, damaged))
        else:
            _print_text(structure)
        if damaged:
            raise ReadError(f"damaged: the checksum is wrong for {', '.join(damaged)}")
    except ReadError as error:
        raise ReadError(f"{args.path}: {error}") from None
    if damaged is not None and not args.json:
        print("\nEvery checksum of the tensor archive is right.")
    return 0


def _one_dump(path: str) -> DumpFile:
    listing = scan(roots_of([path]))
    found, skipped = listing.files, listing.skipped
    if not found:
        raise ReadError(f"{path}: {skipped[0].cause if skipped else 'it holds no dump'}")
    itself = [file for file in found if file.path == file.root.path] or found
    if len(itself) > 1:
        raise UsageError(f"{path} holds {len(found):,} files; give one of them, such as {found[0].name}")
    return itself[0]


def _damaged_members(structure: Structure) -> list[str] | None:
    """None where there is nothing to check against."""
    batch = structure.batch
    if batch and all(archive and archive.has_checksums for archive in batch.archives):
        return batch.verify()
    warn(f"{structure.file.name}: not verified, since it was saved without checksums")
    return None


def _record(structure: Structure, damaged: list[str] | None) -> dict[str, Any]:
    parts = structure.batch.parts if structure.batch else []
    return {
        "format": structure.format,
        "rows": structure.rows,
        "tensors": {
            name: {"dtype": tensor.dtype, "shape": tensor.shape, "jagged": tensor.jagged}
            for name, tensor in structure.tensors.items()
        },
        "fields": list(structure.fields),
        "field_types": {name: field._asdict() for name, field in structure.fields.items()},
        "meta": plain(without_secrets(structure.meta)),
        "parts": plain([{"rows": rows, "meta": without_secrets(meta)} for rows, meta in parts]),
        "histories": structure.histories,
        "rows_skipped": sum(fault.rows_skipped for fault in structure.faults),
        "damaged": damaged,
    }


def _print_text(structure: Structure) -> None:
    found = structure.file
    about = [structure.format, byte_size(found.size), count_of(structure.rows, "row")]
    print(f"{one_line(found.name)}: {', '.join(about)}")
    if structure.batch or "history" in structure.fields:
        print(structure.history_note())
    if structure.tensors:
        print()
        rows = [
            [name, tensor.dtype, shape_text(tensor.shape), row_preview(tensor, 0, 6) if tensor.rows else ""]
            for name, tensor in structure.tensors.items()
        ]
        print_table(["tensor", "dtype", "shape", "first row"], rows, text_columns=4)
    if structure.fields:
        print()
        rows = [[name, field.dtype, shape_text(field.shape)] for name, field in structure.fields.items()]
        print_table(["field", "type", "entries"], rows, text_columns=3)
    if metadata := structure.metadata():
        print("\nMetadata:", _tree(metadata, 200))
    if structure.fields and structure.entries:
        print("\nFirst row:")
        for name, value in structure.entry(0).items():
            print(f"  {one_line(name)}:", _tree(value, 24).replace("\n", "\n  "))


def _tree(value: Any, items: int) -> str:
    return printable(json.dumps(glimpse(value, items=items, characters=0), indent=2, ensure_ascii=False))
