"""The bytes of a cache entry: a line of JSON that describes and measures its parts, then those parts."""

import json
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

import orjson

from rollout_core.text import encodable

Packed = bytes | memoryview


def pack_parcel(description: Any, parts: Sequence[Packed]) -> bytes:
    header = json.dumps([description, [len(part) for part in parts]], ensure_ascii=False)
    return b"".join([encodable(header).encode(), b"\n", *parts])


def unpack_parcel(data: bytes, *, copy: bool = True) -> tuple[Any, Iterator[Packed]]:
    """Without `copy` the parts are views, which suits a few large ones."""
    header_size = data.index(b"\n") + 1
    description, lengths = orjson.loads(data[:header_size])
    body = data if copy else memoryview(data)
    ends = accumulate(lengths, initial=header_size)
    return description, iter([body[start:stop] for start, stop in pairwise(ends)])
