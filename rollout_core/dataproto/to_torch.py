"""A decoded batch as a real TensorDict. Only this module uses torch, and only when called."""

from typing import Any

from rollout_core.dataproto.batch import Batch
from rollout_core.dataproto.tensor import Array, Tensor
from rollout_core.errors import LensError


def to_tensordict(batch: Batch) -> Any:
    """All tensors, loaded, in their stored types and under the names that `batch.tensors` gives them."""
    try:
        import tensordict
        import torch
    except ImportError as error:
        raise LensError("a TensorDict needs the torch extra: pip install 'rollout-lens[torch]'") from error
    tensors = {name: _to_torch(tensor, torch) for name, tensor in batch.tensors.items()}
    return tensordict.TensorDict(tensors, batch_size=[batch.rows])


def _to_torch(tensor: Tensor, torch: Any) -> Any:
    def convert(array: Array) -> Any:
        return torch.from_numpy(array.copy()).to(getattr(torch, tensor.dtype))

    if not tensor.jagged:
        result = torch.empty(tensor.shape, dtype=getattr(torch, tensor.dtype))
        start = 0
        for block in tensor.chunks():
            result[start : start + len(block)] = convert(block)
            start += len(block)
        return result
    if tensor.shape.count(None) > 1:
        raise LensError("a TensorDict cannot hold a tensor whose rows differ in more than one dimension")
    ragged = tensor.shape.index(None)
    rows = [convert(tensor.row(index)) for index in range(tensor.rows)]
    nothing = torch.empty([size or 0 for size in tensor.shape[1:]], dtype=getattr(torch, tensor.dtype))
    offsets = torch.tensor([0, *(row.shape[ragged - 1] for row in rows)]).cumsum(0)
    values = torch.cat([nothing, *rows], dim=ragged - 1)
    return torch.nested.nested_tensor_from_jagged(values, offsets, jagged_dim=ragged)
