"""A decoded file, and how several DataProtos become one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rollout_core.dataproto.archive import Archive
from rollout_core.dataproto.limits import Budget
from rollout_core.dataproto.tensor import Joined, Tensor, can_join
from rollout_core.errors import ReadError

ColumnType = tuple[str, tuple[int, ...]]


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    kind: str  # "DataProto", "DataProto list" or "TransferQueue batch"
    rows: int
    tensors: Mapping[str, Tensor]  # each has `rows` rows; those of a sub-TensorDict are "parent.child"
    columns: Mapping[str, list[Any]]  # their lengths may differ from each other and from `rows`
    column_types: Mapping[str, ColumnType]  # dtype and shape, as stored
    meta: dict[str, Any]  # of a list, only what is plainly the same in every part
    parts: list[tuple[int, dict[str, Any]]]  # rows and meta_info of each DataProto
    archives: tuple[Archive | None, ...]  # of each part; None where its tensors are stored in no archive

    def verify(self) -> list[str]:
        """Read all tensor data, and name the archive members that fail their checksum."""
        damaged: list[str] = []
        for number, archive in enumerate(self.archives, 1):
            if archive is None or not archive.has_checksums:
                raise ReadError("the file was saved without checksums, so its tensors cannot be verified")
            prefix = f"DataProto {number}: " if len(self.archives) > 1 else ""
            damaged += (prefix + name for name in archive.damaged_members())
        return damaged

    def __repr__(self) -> str:
        return f"<{self.kind}: {self.rows} rows, {len(self.tensors)} tensors, {len(self.columns)} columns>"


def join(batches: Sequence[Batch], budget: Budget) -> Batch:
    """Concatenate rows.

    A tensor that some parts lack, or hold in another type, becomes a column with one tensor or None per
    row: filling the gaps would invent numbers.
    """
    rows = sum(batch.rows for batch in batches)
    budget.check_rows(rows)
    filled = [batch for batch in batches if batch.rows or any(batch.columns.values())] or batches[:1]
    tensors: dict[str, Tensor] = {}
    columns: dict[str, list[Any]] = {}
    types: dict[str, ColumnType] = {}
    for name in dict.fromkeys(name for batch in filled for name in (*batch.tensors, *batch.columns)):
        budget.spend(len(filled))
        parts = [batch.tensors[name] for batch in filled if name in batch.tensors]
        if len(parts) == len(filled) and can_join(parts):
            tensors[name] = Joined(parts)
        if name not in tensors or any(name in batch.columns for batch in filled):
            columns[name] = [item for batch in filled for item in _column(batch, name, budget)]
            types[name] = _joined_type([batch.column_types.get(name) for batch in filled], len(columns[name]))
    return Batch(
        kind="DataProto list",
        rows=rows,
        tensors=tensors,
        columns=columns,
        column_types=types,
        meta=_common_meta([batch.meta for batch in batches]),
        parts=[part for batch in batches for part in batch.parts],
        archives=tuple(archive for batch in batches for archive in batch.archives),
    )


def _column(batch: Batch, name: str, budget: Budget) -> list[Any]:
    if name in batch.columns:
        budget.spend(len(batch.columns[name]))
        return batch.columns[name]
    budget.spend(batch.rows)
    tensor = batch.tensors.get(name)
    return [tensor.lazy_row(index) if tensor else None for index in range(batch.rows)]


def _joined_type(types: list[ColumnType | None], length: int) -> ColumnType:
    layouts = {stored and (stored[0], stored[1][1:]) for stored in types}
    dtype, inner = (len(layouts) == 1 and layouts.pop()) or ("object", ())
    return dtype, (length, *inner)


def _common_meta(metas: list[dict[str, Any]]) -> dict[str, Any]:
    """Containers are not compared, since they may be cyclic or shared without bound."""
    first, *others = metas
    return {
        key: value
        for key, value in first.items()
        if all(
            key in meta
            and (meta[key] is value or (isinstance(value, str | int | float) and meta[key] == value))
            for meta in others
        )
    }
