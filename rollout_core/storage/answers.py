"""What a look inside a file showed, kept in the cache so that a warm run need not open it.

A look takes a file, its stamp, and details whose `repr` is the same in every process.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeAlias

from rollout_core.storage.local import LOCAL
from rollout_core.storage.store import StoredPath

Details = ParamSpec("Details")
Look: TypeAlias = Callable[Concatenate[StoredPath, str, Details], bool]

_ANSWERS = {b"yes": True, b"no": False}


def kept_in_cache(look: Look[Details]) -> Look[Details]:
    @functools.wraps(look)
    def recall(file: StoredPath, stamp: str, /, *args: Details.args, **kwargs: Details.kwargs) -> bool:
        # Here, so that the decoder of pickles, which imports this package, needs only NumPy.
        from xxhash import xxh3_128_hexdigest

        from rollout_core.paths import cache_folder

        question = ascii((look.__qualname__, file.address, stamp, args, kwargs))
        # Among the index's entries, so that it is trimmed and cleared with them.
        record = cache_folder() / "index" / f"{xxh3_128_hexdigest(question.encode())}.answer"
        with contextlib.suppress(OSError, KeyError):
            return _ANSWERS[record.read_bytes()]
        answer = look(file, stamp, *args, **kwargs)
        with contextlib.suppress(OSError):
            file.head(1)  # a "no" that came of a refusal must not outlast it
            record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            record.write_bytes(b"yes" if answer else b"no")
        return answer

    return recall


def kept_for_remote_files(look: Look[Details]) -> Look[Details]:
    """For a look that costs no more on this machine than the cache would."""
    recall = kept_in_cache(look)

    @functools.wraps(look)
    def either(file: StoredPath, stamp: str, /, *args: Details.args, **kwargs: Details.kwargs) -> bool:
        return (look if file.store == LOCAL else recall)(file, stamp, *args, **kwargs)

    return either
