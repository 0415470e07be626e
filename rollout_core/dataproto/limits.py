"""What a file may claim. Each limit is far above real use; docs/dataproto.md lists them."""

from rollout_core.errors import ReadError

MAX_NESTING = 100  # tuples in tuples, and TensorDicts in TensorDicts
MAX_TUPLE_ITEMS = 10_000_000  # of nested tuples, counting a shared one each time it appears
MAX_KEY_ITEMS = 100
MAX_KEYS_PER_HASH = 32
MAX_INTEGER_BYTES = 1024  # stays below the 4,300 digits that Python agrees to print
MAX_DIMENSIONS = 32
MAX_REPEATED_ELEMENTS = 2**28  # of a view that shows more elements than it stores

_FREE_ITEMS = 2_000_000
_ITEMS_PER_BYTE = 4
_FREE_ROWS = 65_536
_FREE_ELEMENTS = 4 * MAX_REPEATED_ELEMENTS


class Budget:
    """Ties the work of one load to the size of the file, since a pickle can use one value many times."""

    def __init__(self, file_size: int) -> None:
        self._left = _FREE_ITEMS + _ITEMS_PER_BYTE * file_size
        self._file_size = file_size

    def spend(self, items: int) -> None:
        self._left -= items
        if self._left < 0:
            raise ReadError("over the limit: it unpacks to far more values than a file of its size can hold")

    def check_rows(self, rows: int) -> None:
        if rows > max(_FREE_ROWS, self._file_size):
            raise ReadError(f"over the limit: it claims {rows:,} rows, more than a file of its size can hold")

    def check_elements(self, elements: int) -> None:
        if elements > _FREE_ELEMENTS + self._file_size:
            raise ReadError(f"over the limit: its tensors claim {elements:,} elements and store far fewer")
