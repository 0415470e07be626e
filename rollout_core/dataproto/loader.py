"""One pass over a file: from its pickles to a Batch, or to plain values."""

import re
from collections.abc import Container
from functools import partial
from math import prod
from typing import Any, NamedTuple

from rollout_core.dataproto.archive import SIGNATURE, Archive, is_complete
from rollout_core.dataproto.batch import Batch, ColumnType, join
from rollout_core.dataproto.jsonable import key_text
from rollout_core.dataproto.limits import Budget
from rollout_core.dataproto.numpy_values import NumpyValues
from rollout_core.dataproto.source import Span
from rollout_core.dataproto.stand_ins import StandIns
from rollout_core.dataproto.tensor import Dense
from rollout_core.dataproto.tensordicts import TENSORDICT_NAMES, Contents
from rollout_core.dataproto.unpickler import OverrunError, Unpickler
from rollout_core.dataproto.values import Blob, claim_bytes, class_name
from rollout_core.errors import NotADumpError, ReadError, TruncatedError
from rollout_core.text import one_line, shorten

_DUMP_NAMES = TENSORDICT_NAMES | {"DataProto"}
_PATIENCE_BYTES = 8 * 2**20  # a dump names one of those classes in its first hundred bytes
_EPISODE_WORD = re.compile(rb"prompt|response|messages|completion|reward|samples", re.IGNORECASE)
_BYTES_SEARCHED = 2**18  # for such a word, in a pickle of plain values
_MAX_LISTED_NUMBERS = 1_000_000
_MAX_PLAUSIBLE_BYTES = 2**44


class PlainValues(NamedTuple):
    """What a file holds that is no DataProto: the value of each of its pickles."""

    values: list[Any]

    @property
    def description(self) -> str:
        what = shorten(class_name(self.values[0]) or type(self.values[0]).__name__, 60)
        return f"a pickle of something other than a DataProto ({one_line(what)})"


class Loader:
    """`load_at` holds the offsets of long bytes values to read, instead of leaving them in the file.

    A `quick` load may raise `NotPlainError`.
    """

    def __init__(self, file: Span, load_at: Container[int] = (), *, quick: bool = False) -> None:
        self._quick = quick
        self._file = file
        self._load_at = load_at
        self._budget = Budget(file.size)
        self._numpy = NumpyValues(self._budget)
        self._blobs: list[Blob] = []
        self._is_plain = False

    def unclaimed_bytes(self) -> set[int]:
        """The offsets of long bytes values that turned out to be no tensor's data."""
        if self._is_plain and not _EPISODE_WORD.search(self._file.head(_BYTES_SEARCHED)):
            return set()
        return {blob.span.start for blob in self._blobs if not blob.claimed}

    def load(self) -> Batch | PlainValues:
        batch = self._load_archive() if self._file.head(len(SIGNATURE)) == SIGNATURE else self._load_pickles()
        self._is_plain = isinstance(batch, PlainValues)
        if isinstance(batch, Batch):
            self._budget.check_elements(sum(tensor.elements for tensor in batch.tensors.values()))
        return batch

    def _load_archive(self) -> Batch | PlainValues:
        if not is_complete(self._file):
            size = self._file.size
            raise TruncatedError(f"cut short: the archive stops after {size:,} bytes, before its end")
        archive = Archive(self._file)
        value, _ = self._unpickle(archive.pickle(), archive, outermost=True)
        # After unpickling, which gives up early on gigabytes of other data; before calling it no dump.
        archive.check_layout()
        return self._batch(value, archive) or PlainValues([value])

    def _load_pickles(self) -> Batch | PlainValues:
        """A script that appends to its dump leaves several pickles in a row. They count as a list."""
        batches: list[Batch] = []
        values: list[Any] = []
        rest = self._file
        while rest.size:
            if values and rest.head(1) != b"\x80":
                break  # such as the data that follows the pickles in torch's old format
            if batches and rest.head(1) != b"\x80":
                raise ReadError(f"damaged: {rest.size:,} stray bytes follow the end of the pickle")
            try:
                value, length = self._unpickle(rest, None, outermost=True)
                batch = self._batch(value, None)
            except NotADumpError:
                if not batches:
                    raise
                batch = None
            if batch is None and batches:
                raise ReadError("a pickle of something else follows the DataProto")
            if batch is None:
                values.append(value)
            elif values:
                raise ReadError("a DataProto follows a pickle of something else")
            else:
                batches.append(batch)
            rest = rest.after(length)
        if values:
            return PlainValues(values)
        return batches[0] if len(batches) == 1 else join(batches, self._budget)

    def _unpickle(self, span: Span, archive: Archive | None, *, outermost: bool) -> tuple[Any, int]:
        stand_ins = StandIns(self._budget, self._numpy, archive)
        watch = partial(_give_up_on_other_data, stand_ins, span) if outermost else None
        unpickler = Unpickler(span, stand_ins, self._budget, self._load_at, watch, quick=self._quick)
        try:
            value = unpickler.load()
        except OverrunError as error:
            if archive is None:
                raise self._cut_short(error.needed) from error
            raise
        self._blobs += unpickler.blobs
        return value, unpickler.position

    def _cut_short(self, needed: int | None) -> ReadError:
        size = self._file.size
        if needed is None:
            return TruncatedError(f"cut short: the pickle stops after {size:,} bytes, before its end")
        if needed > _MAX_PLAUSIBLE_BYTES:
            return ReadError(f"damaged: a value claims to be {needed:,} bytes long")
        return TruncatedError(f"cut short: it has {size:,} bytes and needs at least {needed:,}")

    def _batch(self, value: Any, archive: Archive | None) -> Batch | None:
        if class_name(value) == "DataProto":
            return self._dataproto(value.state, archive)
        if isinstance(value, list | tuple) and any(class_name(item) == "DataProto" for item in value):
            if not all(class_name(item) == "DataProto" for item in value):
                raise ReadError("a list that mixes DataProtos with other things")
            return join([self._dataproto(item.state, archive) for item in value], self._budget)
        if isinstance(value, dict) and class_name(value.get("tensordict")) in TENSORDICT_NAMES:
            meta = {key: item for key, item in value.items() if key != "tensordict"}
            contents = Contents(value["tensordict"], self._budget)
            return self._assemble("TransferQueue batch", contents, {}, meta, archive)
        return None

    def _dataproto(self, state: Any, archive: Archive | None) -> Batch:
        if isinstance(state, dict):
            state = state["batch"], state["non_tensor_batch"], state["meta_info"]
        if not isinstance(state, tuple) or len(state) != 3:
            raise ReadError("damaged: the DataProto lacks its batch, non_tensor_batch and meta_info")
        batch, non_tensors, meta = state
        if class_name(batch) == "BytesIO":
            batch = batch.state[0]
        if isinstance(batch, bytes | Blob):
            batch, archive = self._saved_batch(claim_bytes(batch))
        return self._assemble("DataProto", Contents(batch, self._budget), non_tensors, meta, archive)

    def _saved_batch(self, span: Span) -> tuple[Any, Archive]:
        self._budget.spend(span.size)
        archive = Archive(span)
        try:
            pickle = archive.pickle()
        except NotADumpError as error:
            raise ReadError("damaged: the tensor archive lacks data.pkl") from error
        archive.check_layout()
        return self._unpickle(pickle, archive, outermost=False)[0], archive

    def _assemble(
        self, kind: str, contents: Contents, non_tensors: Any, meta: Any, archive: Archive | None
    ) -> Batch:
        columns: dict[str, list[Any]] = {}
        types: dict[str, ColumnType] = {}
        for name, array in self._named(non_tensors, "non_tensor_batch").items():
            columns[name] = self._column(name, array)
            types[name] = self._numpy.stored_type(array) or ("object", (len(columns[name]),))
        rows = len(next(iter(columns.values()), ())) if contents.rows is None else contents.rows
        self._budget.check_rows(rows)
        for key, items in contents.columns.items():
            name = f"batch.{key}" if key in columns else key
            columns[name], types[name] = items, ("object", (len(items),))
        meta = self._named(meta, "meta_info")
        return Batch(kind, rows, contents.tensors, columns, types, meta, [(rows, meta)], (archive,))

    def _named(self, values: Any, what: str) -> dict[str, Any]:
        if values is None:
            return {}
        if not isinstance(values, dict):
            raise ReadError(f"damaged: {what} is not a dictionary")
        self._budget.spend(1 + len(values))
        return {key if isinstance(key, str) else key_text(key): value for key, value in values.items()}

    def _column(self, name: str, array: Any) -> list[Any]:
        if isinstance(array, list | tuple):
            self._budget.spend(len(array))
            return list(array)
        if not isinstance(array, Dense) or not array.shape:
            raise ReadError(f"the column {shorten(name, 60)!r} is damaged, or is not an array")
        numbers = prod(max(size, 1) for size in array.shape)
        if array.dtype.startswith("complex") or (len(array.shape) > 1 and numbers > _MAX_LISTED_NUMBERS):
            self._budget.spend(array.rows)
            return [array.lazy_row(index) for index in range(array.rows)]
        self._budget.spend(numbers * len(array.shape))
        return list(array.array().tolist())


def _give_up_on_other_data(stand_ins: StandIns, span: Span, position: int) -> None:
    if position <= _PATIENCE_BYTES or not stand_ins.class_names.isdisjoint(_DUMP_NAMES):
        return
    if not _EPISODE_WORD.search(span.head(_BYTES_SEARCHED)):
        raise NotADumpError("a pickle of something other than a DataProto")
