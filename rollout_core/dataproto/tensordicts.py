"""The layouts in which a batch of tensors is pickled, flattened to tensors and columns."""

from typing import Any

from rollout_core.dataproto.limits import MAX_NESTING, Budget
from rollout_core.dataproto.tensor import Dense, Joined, Tensor, checked_sizes, dense, packed
from rollout_core.dataproto.torch_values import dtype_name, jagged
from rollout_core.dataproto.values import Opaque, class_name
from rollout_core.errors import ReadError
from rollout_core.text import shorten

_CONSOLIDATED = "_rebuild_tensordict_files_consolidated"
TENSORDICT_NAMES = frozenset({_CONSOLIDATED, "_make_td", "TensorDict"})

_METADATA_KEYS = frozenset({"cls", "cls_metadata", "leaves", "non_tensors", "size"})
_JAGGED_PREFIXES = ("<NJT>", "<NJT_VALUES>", "<NJT_LENGTHS>")
_OFFSETS_PREFIX = "<NJT_OFFSETS>"


class Contents:
    """What one TensorDict holds. `rows` is None if there is no batch, or it has no batch dimension."""

    def __init__(self, batch: Any, budget: Budget) -> None:
        self.rows: int | None = None
        self.tensors: dict[str, Tensor] = {}
        self.columns: dict[str, list[Any]] = {}
        self._budget = budget
        if isinstance(batch, tuple):
            self._add_numpy_method(*batch)
        elif batch is not None:
            self._add_tensordict(batch, "", 0)

    def _add_numpy_method(self, batch_size: Any, _device: Any, entries: Any) -> None:
        self._note_size(batch_size, 0)
        for key, entry in entries.items():
            if len(entry) == 2:
                self._budget.spend(len(entry[1]))
                rows = [_numpy_entry(*row).with_leading_axis() for row in entry[1]]
                self._add(self._name("", key), Joined(rows, nested=True))
            else:
                self._add(self._name("", key), _numpy_entry(*entry))

    def _add_tensordict(self, node: Any, prefix: str, depth: int) -> None:
        if class_name(node) == _CONSOLIDATED:
            self._add_consolidated(node.args[0], node.args[1], prefix, depth)
            return
        kind, state = _class_and_state(node)
        if kind != "TensorDict":
            raise _unsupported(prefix, node)
        self._note_size(state["_batch_size"], depth)
        entries = state["_tensordict"]
        for key, entry in entries.items if isinstance(entries, Opaque) else entries.items():
            name = self._name(prefix, key)
            kind = _class_and_state(entry)[0]
            if isinstance(entry, Tensor):
                self._add(name, entry)
            elif kind == "NonTensorStack":
                self._add(name, self._non_tensor(entry, depth))
            elif kind in ("NonTensorData", "MetaData"):
                self._add(name, self._on_every_row(self._non_tensor(entry, depth)))
            else:
                self._add_tensordict(entry, f"{name}.", depth + 1)

    def _non_tensor(self, node: Any, depth: int) -> Any:
        self._descend(depth)
        kind, state = _class_and_state(node)
        if kind != "NonTensorStack":
            return (state.get("non_tensordict") or state["_non_tensordict"])["data"]
        if state["stack_dim"] != 0:
            raise ValueError("a column is stacked across its rows")
        return [self._non_tensor(item, depth + 1) for item in state["tensordicts"]]

    def _add_consolidated(self, metadata: Any, storage: Any, prefix: str, depth: int) -> None:
        if "batch_size" not in metadata["cls_metadata"]:
            raise _unsupported(prefix, Opaque(_consolidated_class(metadata)))
        self._note_size(metadata["cls_metadata"]["batch_size"], depth)
        for key, entry in metadata["non_tensors"].items():
            self._add(self._name(prefix, key), self._on_every_row(entry[0]))
        leaves = metadata["leaves"]
        for key, leaf in leaves.items():
            name = self._name(prefix, key)
            if key.startswith(_OFFSETS_PREFIX):
                stem = key.removeprefix(_OFFSETS_PREFIX)
                old, values, lengths = (leaves.get(start + stem) for start in _JAGGED_PREFIXES)
                parts = [part and _leaf(storage, part) for part in (values or old, leaf, lengths)]
                ragged_dimension = leaf[5] if len(leaf) > 5 else None
                self._add(prefix + stem, jagged(parts[0], parts[1], parts[2], ragged_dimension, self._budget))
            elif not key.startswith(_JAGGED_PREFIXES):
                self._add(name, _leaf(storage, leaf))
        for key, child in metadata.items():
            if key in _METADATA_KEYS and not (key == "size" and isinstance(child, dict)):
                continue
            name = self._name(prefix, key)
            if _consolidated_class(child) == "NonTensorStack":
                self._add(name, self._consolidated_stack(child, depth))
            else:
                self._add_consolidated(child, storage, f"{name}.", depth + 1)

    def _consolidated_stack(self, metadata: Any, depth: int) -> list[Any]:
        self._descend(depth)
        if metadata["cls_metadata"]["stack_dim"] != 0:
            raise ValueError("a column is stacked across its rows")
        values = metadata["non_tensors"]
        count = len(values) + len(metadata.keys() - _METADATA_KEYS)
        self._budget.spend(count)
        return [
            values[key][0] if key in values else self._consolidated_stack(metadata[key], depth + 1)
            for key in map(str, range(count))
        ]

    def _note_size(self, batch_size: Any, depth: int) -> None:
        self._descend(depth)
        sizes = checked_sizes(batch_size)
        if depth == 0 and sizes:
            self._budget.check_rows(sizes[0])
            self.rows = sizes[0]

    def _descend(self, depth: int) -> None:
        self._budget.spend(1)
        if depth > MAX_NESTING:
            raise ReadError(f"over the limit: TensorDicts are nested more than {MAX_NESTING} deep")

    def _name(self, prefix: str, key: Any) -> str:
        if type(key) is not str:
            raise TypeError("a key of the batch is not text")
        self._budget.spend(1 + len(prefix) + len(key))
        return prefix + key

    def _on_every_row(self, value: Any) -> list[Any]:
        self._budget.spend(self.rows or 0)
        return [value] * (self.rows or 0)

    def _add(self, name: str, entry: Tensor | list[Any]) -> None:
        if name in self.tensors or name in self.columns:
            raise ReadError(f"two entries of the batch are both called {shorten(name, 60)!r}")
        if (entry.shape[:1] if isinstance(entry, Tensor) else (len(entry),)) != (self.rows,):
            raise ReadError(f"damaged: {shorten(name, 60)!r} does not have as many rows as its batch")
        if isinstance(entry, Tensor):
            self.tensors[name] = entry
        else:
            self.columns[name] = entry


def _class_and_state(node: Any) -> tuple[str | None, Any]:
    if class_name(node) == "_make_td":
        return class_name(node.args[0]), node.args[1]
    return class_name(node), node.state if isinstance(node, Opaque) else None


def _consolidated_class(metadata: Any) -> str:
    named = metadata["cls"]
    return named[:100] if isinstance(named, str) else class_name(named) or ""


def _leaf(storage: Any, leaf: Any) -> Dense:
    dtype, shape, start, stop = leaf[:4]
    if not isinstance(storage, Dense) or type(start) is not int or type(stop) is not int:
        raise TypeError("a tensor has no data")
    data = storage.stored().part(start, stop - start)
    return dense(data, dtype_name(dtype), shape, big_endian=storage.big_endian)


def _numpy_entry(dtype: Any, shape: Any, data: Any) -> Dense:
    if not isinstance(data, Dense):
        raise TypeError("a tensor has no data")
    return packed(data.stored(), dtype_name(dtype), shape)


def _unsupported(prefix: str, node: Any) -> ReadError:
    where = f"{shorten(prefix[:-1], 60)!r} in the batch" if prefix else "the batch"
    what = _class_and_state(node)[0] or type(node).__name__
    return ReadError(f"{where} is damaged, or stored in a form that is not supported ({shorten(what, 60)!r})")
