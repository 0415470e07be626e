"""The pieces of remote files that were lately downloaded, since readers look at a file's start many times."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable

PAGE = 2**16  # bytes
_PAGES_KEPT = 1024
_MOST_AHEAD = 128  # pages

Download = Callable[[int, int], bytes]  # from a start to a stop


class PageCache:
    def __init__(self) -> None:
        self._pages: OrderedDict[tuple[Hashable, int], bytes] = OrderedDict()
        self._changing = threading.Lock()

    def read(
        self, file: Hashable, size: int, span: range, download: Download, *, opening: int, eagerness: float
    ) -> bytes:
        """The bytes in `span` of a file of this size. `file` must differ whenever its content does.

        The first `opening` bytes are downloaded together. A later download goes on past the span, by
        `eagerness` times what was read just before it without a gap.
        """
        numbers = range(span.start // PAGE, -(-span.stop // PAGE))
        pages = {number: page for number in numbers if (page := self._get(file, number)) is not None}
        if missing := [number for number in numbers if number not in pages]:
            first, stop = missing[0], missing[-1] + 1
            if first * PAGE < opening:
                first, stop = 0, max(stop, -(-opening // PAGE))
            limit = stop + min(int(eagerness * self._held_before(file, first)), _MOST_AHEAD)
            while stop < limit and (file, stop) not in self._pages:
                stop += 1
            data = download(first * PAGE, min(stop * PAGE, size))
            fresh = {first + at // PAGE: data[at : at + PAGE] for at in range(0, len(data), PAGE)}
            self._keep(file, fresh)
            pages |= fresh
        skipped = span.start % PAGE
        return b"".join([pages[number] for number in numbers])[skipped : skipped + len(span)]

    def _held_before(self, file: Hashable, number: int) -> int:
        """Apart from the first page, which is read of every file."""
        count = 0
        while count < min(number - 1, 2 * _MOST_AHEAD) and (file, number - count - 1) in self._pages:
            count += 1
        return count

    def _get(self, file: Hashable, number: int) -> bytes | None:
        with self._changing:
            if (page := self._pages.get((file, number))) is not None:
                self._pages.move_to_end((file, number))
            return page

    def _keep(self, file: Hashable, pages: dict[int, bytes]) -> None:
        with self._changing:
            self._pages.update({(file, number): page for number, page in pages.items()})
            while len(self._pages) > _PAGES_KEPT:
                self._pages.popitem(last=False)
