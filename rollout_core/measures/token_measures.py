"""What verl's per-token tensors say about each row's response."""

from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from rollout_core.dataproto import Batch
from rollout_core.dataproto.tensor import Array
from rollout_core.formats.tensors import per_row
from rollout_core.measures.word_codes import Hashes, three_grams
from rollout_core.values import as_number

_TENSORS = (
    ("responses",),
    ("response_mask",),
    ("attention_mask",),
    ("entropys", "entropy"),
    ("old_log_probs",),
    ("ref_log_prob",),
)


class Response(NamedTuple):
    tokens: int | None = None  # that the model wrote
    at_limit: bool | None = None
    entropy: float | None = None  # mean over those tokens
    kl: float | None = None
    repetition: float | None = None
    opening: Hashes | None = None  # the first token ids


def responses(batch: Batch, opening: int) -> list[Response]:
    """One for each row, or none. Only a block of each tensor is in memory at a time."""
    ids = per_row(batch, "responses")
    # RAGEN's `responses` is the whole chat, padded to the longest, and comes without `prompts`.
    apart = per_row(batch, "prompts") is not None
    if ids is None or len(ids.shape) != 2 or not (apart or per_row(batch, "response_mask")):
        return []
    rows = zip(*(_rows(batch, *names) for names in _TENSORS), strict=False)
    with np.errstate(all="ignore"):
        return [_response(row, opening, padded_to_limit=apart and not ids.jagged) for row in rows]


def _rows(batch: Batch, *names: str) -> Iterator[Array | None]:
    tensor = per_row(batch, *names)
    if tensor is None or len(tensor.shape) != 2 or tensor.dtype.startswith("complex"):
        return repeat(None, batch.rows)
    return (row for block in tensor.chunks() for row in block)


def _response(row: tuple[Array | None, ...], opening: int, *, padded_to_limit: bool) -> Response:
    ids, mask, attention, entropy, policy, reference = row
    if ids is None or not len(ids):
        return Response()
    attended = attention[-len(ids) :] if attention is not None and len(attention) >= len(ids) else None
    if mask is None or len(mask) != len(ids):
        mask = attended if padded_to_limit else None
    if mask is None:
        return Response()
    own = mask != 0

    def mean(values: Array | None) -> float | None:
        usable = values is not None and len(values) == len(own) and own.any()
        return as_number(float(values[own].mean(dtype=float))) if usable and values is not None else None

    policy_mean, reference_mean = mean(policy), mean(reference)
    return Response(
        int(own.sum()),
        bool((mask if attended is None else attended)[-1]) if padded_to_limit else None,
        mean(entropy),
        None if policy_mean is None or reference_mean is None else policy_mean - reference_mean,
        _repetition(ids, own),
        ids[own][:opening].astype(np.uint64),
    )


def _repetition(ids: Array, own: Array) -> float | None:
    """Each unbroken run of the mask is a reply, and a 3-gram repeats only within its own."""
    inside = own[:-2] & own[1:-1] & own[2:]
    reply = np.cumsum(~own)[:-2].astype(np.uint64)
    grams = np.sort((three_grams(ids) + (reply << np.uint64(40)))[inside])
    return float((grams[1:] == grams[:-1]).sum() / len(grams)) if len(grams) else None
