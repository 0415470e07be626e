"""What verl's tensors say about each row."""

import numpy as np

from rollout_core.dataproto import Batch, Tensor
from rollout_core.values import as_number


def per_row(batch: Batch, *names: str) -> Tensor | None:
    """The first of these tensors that the batch has with one entry for each row."""
    for name in names:
        tensor = batch.tensors.get(name)
        if tensor is not None and tensor.shape[:1] == (batch.rows,):
            return tensor
    return None


def row_scores(batch: Batch, *names: str) -> list[float | None]:
    tensor = per_row(batch, *names)
    if tensor is None:
        return [None] * batch.rows
    sums = tensor.row_sums()
    if tensor.dtype == "float32":
        # The shortest decimal that names the same float32, so that a stored 0.7 meets `score >= 0.7`.
        with np.errstate(over="ignore"):
            sums = sums.astype(np.float32).astype(str).astype(np.float64)
    return [as_number(total) for total in sums.tolist()]


def mask_runs(mask: Tensor) -> list[int]:
    """The number of unbroken runs of ones in each row."""
    runs: list[int] = []
    for block in mask.chunks():
        on = block.reshape(len(block), block.size // max(len(block), 1)) != 0
        runs += ((on[:, 1:] > on[:, :-1]).sum(axis=1) + on[:, :1].sum(axis=1)).tolist()
    return runs


def prompt_ids(batch: Batch, row: int) -> np.ndarray | None:
    """A row's prompt tokens without their padding."""
    prompts, mask = per_row(batch, "prompts"), per_row(batch, "attention_mask")
    if prompts is None and "responses" not in batch.tensors:
        prompts = per_row(batch, "input_ids")  # a batch saved before generation is all prompt
    if prompts is None:
        return None
    ids = np.ravel(prompts.row(row))
    attended = np.ravel(mask.row(row))[: len(ids)] if mask is not None and not prompts.jagged else ids[:0]
    return ids[attended != 0] if len(attended) == len(ids) else ids
