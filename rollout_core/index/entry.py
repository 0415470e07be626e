"""A file's index entry, and its bytes: a line of JSON that lists the packed parts, then those parts."""

import json
from dataclasses import asdict
from typing import NamedTuple

import orjson

from rollout_core.index.blocks import Block, Packed
from rollout_core.index.discovery import DumpFile
from rollout_core.index.dump_info import DumpInfo
from rollout_core.text import encodable


class Entry(NamedTuple):
    """What a file says, whatever folder it was opened in and whatever the user has chosen."""

    file: DumpFile
    info: DumpInfo
    blocks: tuple[Block, ...] = ()

    def to_bytes(self) -> bytes:
        parts: list[Packed] = []
        listing = []
        for block in self.blocks:
            packed = [block.records, block.keys, block.origins, *block.fields.values()]
            listing.append([block.size, list(block.fields), [len(part) for part in packed]])
            parts += packed
        header = encodable(json.dumps([asdict(self.info), listing], ensure_ascii=False))
        return b"".join([header.encode(), b"\n", *parts])

    @classmethod
    def from_bytes(cls, file: DumpFile, data: bytes) -> "Entry":
        position = data.index(b"\n") + 1
        info, listing = orjson.loads(data[:position])
        blocks = []
        for size, names, lengths in listing:
            parts = []
            for length in lengths:
                parts.append(data[position : position + length])
                position += length
            records, keys, origins, *fields = parts
            blocks.append(Block(size, records, keys, origins, dict(zip(names, fields, strict=True))))
        return cls(file, DumpInfo.from_json(info), tuple(blocks))
