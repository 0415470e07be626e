"""A file's index entry, and its bytes."""

from typing import NamedTuple

from rollout_core.index.blocks import Block
from rollout_core.index.discovery import DumpFile
from rollout_core.index.dump_info import DumpInfo
from rollout_core.index.parcels import Packed, pack_parcel, unpack_parcel


class Entry(NamedTuple):
    """What a file says, whatever folder it was opened in and whatever the user has chosen."""

    file: DumpFile
    info: DumpInfo
    blocks: tuple[Block, ...] = ()

    def to_bytes(self) -> bytes:
        parts: list[Packed] = []
        for block in self.blocks:
            parts += block.records, block.keys, block.origins, *block.fields.values()
        listing = [[block.size, block.steps, list(block.fields)] for block in self.blocks]
        return pack_parcel([self.info.to_json(), listing], parts)

    @classmethod
    def from_bytes(cls, file: DumpFile, data: bytes) -> "Entry":
        (info, listing), parts = unpack_parcel(data)
        blocks = [
            Block(size, steps, next(parts), next(parts), next(parts), dict(zip(names, parts, strict=False)))
            for size, steps, names in listing
        ]
        return cls(file, DumpInfo.from_json(info), tuple(blocks))
