"""The token ids of a DataProto's row, the values that line up with them, and their text."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rollout_core.dataproto import Batch
from rollout_core.episode import Episode, Message
from rollout_core.errors import LensError
from rollout_core.formats.dialects.chat import model_turns
from rollout_core.formats.tensors import per_row
from rollout_core.text import one_line, shorten

_NOT_VALUES = ("input_ids", "prompts", "responses", "attention_mask", "position_ids")
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_WORD = re.compile(r"\w{2,}")
_LONGEST_CHARACTER = 4  # tokens, since UTF-8 takes up to four bytes
_LARGEST_ID = 2**32 - 1


class Tokens(NamedTuple):
    """One row without its padding. Arrays have shape [tokens]."""

    ids: NDArray[np.int64]
    prompt_length: int
    generated: NDArray[np.bool_]  # by the response mask, else the loss mask, else all after the prompt
    values: Mapping[str, NDArray[np.float64]]  # by tensor name; NaN where the tensor does not reach


def load_tokenizer(name: str) -> Any:
    """From a folder with a tokenizer.json, from that file, or by its name on the Hugging Face hub."""
    from tokenizers import Tokenizer

    try:
        path = Path(name).expanduser()
        file = path / "tokenizer.json" if path.is_dir() else path
        if file.is_file():
            return _compiled(Tokenizer.from_file(str(file)))
        if not path.is_dir() and _HUB_NAME.fullmatch(name):
            return _compiled(Tokenizer.from_pretrained(name))
        cause = "the folder has no tokenizer.json" if path.is_dir() else "there is no such folder"
    except Exception as error:  # the library raises bare exceptions
        cause = shorten(one_line(str(error).strip().partition("\n")[0]), 200)
    raise LensError(
        f"cannot load the tokenizer {name!r}: {cause}. Give a hub name, or a folder with a tokenizer.json"
    )


def has_tokens(batch: Batch | None) -> bool:
    return batch is not None and per_row(batch, "responses", "input_ids", "prompts") is not None


def lacks_response(episode: Episode, batch: Batch | None) -> bool:
    """Whether the response is there only as ids. A prompt may hold worked examples, but never ends in one."""
    if batch is None or not episode.rows or not has_tokens(batch) or episode.turn_records:
        return False
    if not model_turns(episode.messages):
        return True
    return episode.messages[-1].role != "assistant" and "messages" not in batch.columns


def row_tokens(batch: Batch, row: int) -> Tokens | None:
    """Tensors as long as the response line up with the end of the sequence, as the trainer uses them."""
    vectors = {name: vector for name in batch.tensors if (vector := _vector(batch, name, row)) is not None}
    ids, response_length = _sequence(vectors)
    if not len(ids):
        return None
    values = {
        name: np.concatenate([np.full(len(ids) - len(vector), np.nan), vector.astype(np.float64)])
        for name, vector in vectors.items()
        if name not in _NOT_VALUES and len(vector) in (response_length, len(ids))
    }
    in_response = np.arange(len(ids)) >= len(ids) - response_length
    mask = values.get("response_mask", values.get("loss_mask"))
    generated = in_response if mask is None else np.nan_to_num(mask) != 0
    attention = vectors.get("attention_mask")
    if attention is not None and len(attention) == len(ids):
        kept = attention != 0
    else:  # only the mask tells where the padding after the response begins
        kept = ~in_response | (np.cumsum(generated[::-1])[::-1] > 0)
    # RAGEN's `responses` is the whole sequence but its first token, so there the mask finds the prompt.
    if mask is not None and "prompts" not in vectors and generated.any():
        in_response = np.cumsum(generated) > 0
    return Tokens(
        ids[kept],
        int((kept & ~in_response).sum()),
        generated[kept],
        {name: value[kept] for name, value in values.items()},
    )


def with_decoded_text(episode: Episode, batch: Batch | None, tokenizer: Any) -> Episode:
    """A copy whose turns are the runs of the response mask. An episode that has text is returned as it is."""
    if batch is None or not lacks_response(episode, batch):
        return episode
    tokens = row_tokens(batch, episode.rows[-1])
    if tokens is None:
        return episode
    messages, start = list(episode.messages), tokens.prompt_length
    if start and not any(message.content for message in messages):
        images = tuple(image for message in messages for image in message.images)
        messages = [Message("user", decode(tokenizer, tokens.ids[:start].tolist()), images=images)]
    for generated, run in groupby(tokens.generated[start:].tolist()):
        stop = start + len(list(run))
        text = decode(tokenizer, tokens.ids[start:stop].tolist())
        if generated or text:
            messages.append(Message("assistant" if generated else "tool", text))
        start = stop
    return replace(episode, messages=messages, turn_records=())


def decode(tokenizer: Any, ids: Sequence[int], *, special: bool = False) -> str:
    """An id that the tokenizer lacks is written as ⟨id⟩, where the library would drop it silently."""

    def is_known(token: int) -> bool:
        return 0 <= token <= _LARGEST_ID and tokenizer.id_to_token(token) is not None

    return "".join(
        tokenizer.decode(list(run), skip_special_tokens=not special)
        if known
        else "".join(f"⟨{token}⟩" for token in run)
        for known, run in groupby(ids, is_known)
    )


def token_texts(tokenizer: Any, ids: Sequence[int]) -> list[str]:
    """The text of each token. A character that spans several tokens goes to the last of them."""
    texts, context, start = [], 0, 0
    for stop in range(1, len(ids) + 1):
        # Some decoders drop the space before their first token, so each is decoded after the one before.
        before = decode(tokenizer, ids[context:start], special=True)
        after = decode(tokenizer, ids[context:stop], special=True)
        if after.endswith("\ufffd") and stop - start < 2 * _LONGEST_CHARACTER and stop < len(ids):
            texts.append("")
            continue
        whole = after.startswith(before)
        texts.append(after[len(before) :] if whole else decode(tokenizer, ids[start:stop], special=True))
        context, start = start, stop
    return texts


def contradicts_text(episode: Episode, batch: Batch, tokenizer: Any) -> bool:
    """Whether the ids decode to other words than the dump's own text, as with another model's tokenizer."""
    tokens = row_tokens(batch, episode.rows[0]) if episode.rows else None
    if tokens is None or not tokens.prompt_length:
        return False
    written = {word for message in episode.messages for word in _WORD.findall(message.content)}
    decoded = set(_WORD.findall(decode(tokenizer, tokens.ids[: tokens.prompt_length].tolist())))
    return bool(written) and len(written & decoded) < max(min(len(written), len(decoded)), 1) / 2


def _compiled(tokenizer: Any) -> Any:
    """From version 1.0 of the library, only a compiled tokenizer decodes."""
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _vector(batch: Batch, name: str, row: int) -> NDArray[Any] | None:
    tensor = per_row(batch, name)
    if tensor is None or len(tensor.shape) != 2 or tensor.dtype.startswith("complex"):
        return None
    return tensor.row(row)


def _sequence(vectors: Mapping[str, NDArray[Any]]) -> tuple[NDArray[np.int64], int]:
    """The prompt's ids and then the response's, padding included, and how many are the response's."""
    prompt, response, whole = (
        vector.astype(np.int64) if vector is not None and vector.dtype.kind in "iu" else np.zeros(0, np.int64)
        for vector in map(vectors.get, ("prompts", "responses", "input_ids"))
    )
    if len(whole) and len(whole) >= len(response) and (whole[len(whole) - len(response) :] == response).all():
        return whole, len(response)
    return np.concatenate([prompt if len(prompt) else whole, response]), len(response)
