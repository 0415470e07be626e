"""What takes the place of each class and function that a pickle names.

A name only ever selects code in this package. An unknown name, or a known one with ingredients that make
no sense, gives an Opaque, so one odd value does not cost the whole file.
"""

import re
import struct
from typing import Any

from rollout_core.dataproto import torch_values
from rollout_core.dataproto.archive import Archive
from rollout_core.dataproto.limits import Budget
from rollout_core.dataproto.numpy_values import NumpyValues
from rollout_core.dataproto.source import Span
from rollout_core.dataproto.tensor import ITEM_BYTES, Dense, Tensor, checked_sizes
from rollout_core.dataproto.text_values import TEXT_MAKERS, as_text
from rollout_core.dataproto.unpickler import OverrunError, Unpickler
from rollout_core.dataproto.values import Blob, Global, Opaque, Picture, claim_bytes, class_name
from rollout_core.errors import ReadError

MALFORMED = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, struct.error)

_MOVED_MODULES = (("numpy._core", "numpy.core"), ("__builtin__", "builtins"), ("pathlib._local", "pathlib"))
_PICTURE_MODE = re.compile(r"[A-Za-z0-9;]{1,8}")
_LEGACY_PICKLES = 5  # magic number, version, system, the storage, and the keys of the data that follows


class StandIns:
    """The objects of one pickle. `archive` holds its storages, if torch.save wrote it."""

    def __init__(
        self, budget: Budget, numpy: NumpyValues, archive: Archive | None = None, *, in_storage: bool = False
    ) -> None:
        self.class_names: set[str] = set()
        self._budget = budget
        self._numpy = numpy
        self._archive = archive
        self._in_storage = in_storage
        # OmegaConf containers by id. Their children point back at them, so they are filled in place.
        self._configs: dict[int, Any] = {}

    def find(self, module: str, name: str) -> Any:
        if module == "torch" and name in ITEM_BYTES:
            return f"torch.{name}"
        for moved, usual in _MOVED_MODULES:
            if module.startswith(moved):
                module = usual + module.removeprefix(moved)
        self.class_names.add(name)
        return Global(f"{module}.{name}")

    def call(self, function: Any, args: tuple[Any, ...]) -> Any:
        if not isinstance(function, Opaque):
            raise TypeError("not a class or function")
        if type(function) is not Global:
            return Opaque("call", (function, args))
        try:
            return self._call(function.name, args)
        except MALFORMED:
            return Opaque(function.name, args)

    def build(self, target: Any, state: Any) -> Any:
        if self._configs.pop(id(target), None) is not None:
            self._fill_config(target, state)
        elif type(target) is Opaque:
            target.state = state
            try:
                return self._build(target, state)
            except MALFORMED:
                pass
        return target

    def persistent(self, identifier: Any) -> Any:
        if self._archive:
            try:
                if type(key := identifier[2]) is str:
                    data = self._archive.member(f"data/{key[:64]}")
                    return torch_values.storage(identifier, data, big_endian=self._archive.big_endian)
            except MALFORMED:
                pass
        return Opaque("persistent_id", (identifier,))

    def _call(self, name: str, args: tuple[Any, ...]) -> Any:
        match name, args:
            case "numpy.core.multiarray.scalar", _:
                return self._numpy.scalar(args)
            case "numpy.core.numeric._frombuffer", (data, dtype, shape, "C" | "F" as order):
                return self._numpy.array(dtype, shape, data, fortran=order == "F")
            case "numpy.core._internal._convert_to_stringdtype_kwargs", _:
                return self._numpy.string_dtype()
            case "torch._utils._rebuild_tensor_v2" | "torch._utils._rebuild_tensor_v3", _:
                return torch_values.view(args[:8], names_dtype=name.endswith("3"))
            case "torch._utils._rebuild_parameter" | "torch._utils._rebuild_parameter_with_state", _:
                return args[0] if isinstance(args[0], Tensor) else Opaque(name, args)
            case "torch._tensor._rebuild_from_type_v2", (Global() as inner, _, tuple() as inner_args, _) if (
                inner.name != name
            ):
                return self._call(inner.name, inner_args)
            case "torch.nested._internal.nested_tensor._rebuild_njt", (dict() as parts,):
                ingredients = (
                    parts["values"],
                    parts["offsets"],
                    parts.get("lengths"),
                    parts.get("_ragged_idx"),
                )
                return torch_values.jagged(*ingredients, self._budget)
            case "torch.storage._load_from_bytes", (data,) if not self._in_storage:
                return self._legacy_storage(claim_bytes(data))
            case "torch.Size", (sizes,):
                return checked_sizes(sizes)
            case ("collections.OrderedDict" | "builtins.dict", ()) | ("collections.defaultdict", _):
                return {}
            case "collections.Counter", (dict() as counts,):
                self._budget.spend(len(counts))
                return counts.copy()
            case ("collections.deque", () | ((), _)) | ("builtins.list", ()):
                return []
            case "builtins.set", (list() as items,):
                return items
            case "builtins.frozenset", (list() as items,):
                self._budget.spend(len(items))
                # Only the unpickler may nest tuples, since it keeps count of their depth.
                return Opaque(name, args) if tuple in map(type, items) else tuple(items)
            case "builtins.bytes" | "builtins.bytearray", () | (bytes() | Blob(),):
                return args[0] if args else b""
            case "_codecs.encode", (str() as text, "latin1"):
                self._budget.spend(len(text))
                return text.encode("latin1")
            case "omegaconf.dictconfig.DictConfig" | "omegaconf.listconfig.ListConfig", ():
                config: dict[Any, Any] | list[Any] = {} if name.endswith("DictConfig") else []
                self._configs[id(config)] = config
                return config
            case _ if name in TEXT_MAKERS:
                text = as_text(name, args)
                self._budget.spend(len(text))
                return text
        return Opaque(name, args)

    def _build(self, target: Opaque, state: Any) -> Any:
        match target.name, state:
            case "numpy.dtype", tuple():
                return self._numpy.dtype(target.args, state)
            case "numpy.core.multiarray._reconstruct", (_, shape, dtype, fortran, data):
                return self._numpy.array(dtype, shape, data, fortran=bool(fortran))
            case "uuid.UUID", {"int": int() as number}:
                digits = number.to_bytes(16, "big").hex()
                return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))
            case name, {"_val": value} if name.startswith("omegaconf.nodes."):
                return value
            case name, [dict(), str() as mode, size, palette, data, *_] if name.startswith("PIL."):
                return self._picture(mode, size, palette, data)
        return target

    def _fill_config(self, config: dict[Any, Any] | list[Any], state: Any) -> None:
        content = state["_content"] if isinstance(state, dict) and "_content" in state else None
        if isinstance(config, dict) and isinstance(content, dict):
            config.update(content)
        elif isinstance(config, list) and isinstance(content, list):
            config.extend(content)
        self._budget.spend(len(config))

    def _picture(self, mode: str, size: Any, palette: Any, data: Any) -> Picture:
        width, height = checked_sizes(size)
        if palette is not None and (type(palette) is not list or len(palette) > 1024):
            raise TypeError("not a palette")
        colours = None if palette is None else list(bytes(palette))
        self._budget.spend(len(colours or ()))
        pixels = claim_bytes(data)
        # Mode "1" packs eight pixels into a byte; no mode packs more.
        if not _PICTURE_MODE.fullmatch(mode) or max(width, 1) * max(height, 1) > 8 * max(pixels.size, 1):
            raise ValueError("not an image")
        return Picture(mode, (width, height), pixels, colours)

    def _legacy_storage(self, span: Span) -> Dense:
        """How a tensor outside the batch is stored: five pickles, an element count, then the data."""
        values = []
        for _ in range(_LEGACY_PICKLES):
            unpickler = Unpickler(span, StandIns(self._budget, self._numpy, in_storage=True), self._budget)
            try:
                values.append(unpickler.load())
            except OverrunError as error:
                raise ReadError("damaged: the description of a tensor ends early") from error
            span = span.after(unpickler.position)
        if class_name(values[3]) != "persistent_id":
            raise ValueError("not a storage")
        storage = torch_values.storage(values[3].args[0], span.after(8))
        if int.from_bytes(span.head(8), "little") != storage.rows:
            raise ReadError("damaged: a tensor's size does not match its data")
        return storage
