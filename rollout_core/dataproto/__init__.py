"""The bytes of a verl DataProto file to plain values and lazy tensors, running nothing that it names."""

from rollout_core.dataproto.batch import Batch
from rollout_core.dataproto.jsonable import plain
from rollout_core.dataproto.reading import is_pickle, read_batch
from rollout_core.dataproto.tensor import Tensor
from rollout_core.dataproto.values import Opaque, Picture

__all__ = ["Batch", "Opaque", "Picture", "Tensor", "is_pickle", "plain", "read_batch"]
