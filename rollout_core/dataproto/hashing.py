"""Keeping tuples and dictionary keys cheap to hash.

Python hashes a tuple by recursing in C, with no check of depth and no memory of shared parts. A few
bytes of pickle could otherwise overflow the stack or take years.
"""

from collections import defaultdict
from typing import Any

from rollout_core.dataproto.limits import MAX_KEY_ITEMS, MAX_KEYS_PER_HASH, MAX_NESTING, MAX_TUPLE_ITEMS
from rollout_core.errors import ReadError


class HashGuard:
    def __init__(self) -> None:
        # By id: depth, items in all, and the tuple itself, held so that its id is not used again.
        self._nested: dict[int, tuple[int, int, tuple[Any, ...]]] = {}
        self._keys_by_hash: defaultdict[int, set[Any]] = defaultdict(set)

    def checked_tuple(self, items: list[Any] | tuple[Any, ...]) -> tuple[Any, ...]:
        result = tuple(items)
        if tuple in map(type, result):
            inner = [self._measure(item) for item in result if type(item) is tuple]
            depth = 1 + max(depth for depth, _ in inner)
            total = len(result) + sum(total for _, total in inner)
            if depth > MAX_NESTING:
                raise ReadError(f"over the limit: tuples are nested more than {MAX_NESTING} deep")
            if total > MAX_TUPLE_ITEMS:
                raise ReadError(f"over the limit: nested tuples hold more than {MAX_TUPLE_ITEMS:,} items")
            self._nested[id(result)] = depth, total, result
        return result

    def check_key(self, key: Any) -> None:
        if type(key) is tuple:
            if self._measure(key)[1] > MAX_KEY_ITEMS:
                raise ReadError(f"over the limit: a dictionary key has more than {MAX_KEY_ITEMS} items")
        elif type(key) is not int or key.bit_length() <= 64:
            return
        # Tuples and long integers hash predictably, so a file can make any number of them collide.
        rivals = self._keys_by_hash[hash(key)]
        rivals.add(key)
        if len(rivals) > MAX_KEYS_PER_HASH:
            raise ReadError(f"over the limit: more than {MAX_KEYS_PER_HASH} dictionary keys share one hash")

    def _measure(self, value: tuple[Any, ...]) -> tuple[int, int]:
        return self._nested.get(id(value), (1, len(value)))[:2]
