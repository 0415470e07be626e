"""A tokenizer of single bytes that needs no download, and a dump in its ids."""

import numpy as np

from tests.support.dataproto_files import write_dataproto
from tests.support.dumps import write_json

END = 256  # ends a response, and pads


def write_tokenizer(folder):
    """Each id below 256 is that byte."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    vocabulary = {chr(byte): byte for byte in printable} | {chr(256 + n): b for n, b in enumerate(others)}
    bytewise = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    description = {
        "version": "1.0",
        "added_tokens": [{"id": END, "content": "<end>", "special": True, **flags}],
        "pre_tokenizer": bytewise,
        "decoder": bytewise,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
    }
    return write_json(folder / "tokenizer.json", description).parent


def write_id_dump(path, answer=b"ok", **columns):
    """Two rollouts of "Hi?". The first says "go", is told "12", and answers; the second says "no"."""
    responses = np.array([[*b"go12", *answer, END, END], [*b"no", *[END] * 6]])
    generated = np.array([[1, 1, 0, 0, 1, 1, 1, 0], [1, 1, 1, 0, 0, 0, 0, 0]])
    prompts = np.array([[END, *b"Hi?"]] * 2)
    tensors = {
        "prompts": prompts,
        "responses": responses,
        "input_ids": np.hstack([prompts, responses]),
        "attention_mask": np.array([[0, *[1] * 10, 0], [0, *[1] * 6, *[0] * 5]]),
        "response_mask": generated,
        "old_log_probs": -np.arange(16, dtype=np.float32).reshape(2, 8),
        "advantages": generated * np.array([[0.25], [-4]], dtype=np.float32),
        "token_level_scores": np.array([[0] * 6 + [1, 0], [0] * 8], dtype=np.float32),
    }
    return write_dataproto(path, tensors, {"uid": ["a", "a"], **columns}, {})
