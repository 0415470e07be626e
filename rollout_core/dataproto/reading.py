"""Recognising a file, and reading it so that only a ReadError can come out."""

import os
from pathlib import Path

from rollout_core.dataproto.archive import PICKLE_MEMBER, SIGNATURE, first_member
from rollout_core.dataproto.batch import Batch
from rollout_core.dataproto.loader import Loader, PlainValues
from rollout_core.dataproto.plain_runs import NotPlainError
from rollout_core.dataproto.source import File, Span
from rollout_core.dataproto.stand_ins import MALFORMED
from rollout_core.dataproto.unpickler import PROTOCOLS
from rollout_core.errors import NotADumpError, ReadError, TruncatedError
from rollout_core.garbage import collector_paused
from rollout_core.storage import LOCAL, ChangedError, StoredPath

# What can follow PROTO: a frame, a global, a mark, or a value that needs nothing on the stack.
_FIRST_OPCODES = b"\x95c(]})\x8fNKMJG\x88\x89\x8a\x8bX\x8c\x8dBC\x8e\x96"


def is_pickle(head: bytes) -> bool:
    """Whether a file that starts so is a pickle of protocol 2 or later, or was written by torch.save."""
    if head.startswith(SIGNATURE):
        name = first_member(head)
        return name is None or name.endswith(f"/{PICKLE_MEMBER}".encode())
    return len(head) >= 2 and head[0] == 0x80 and head[1] in PROTOCOLS and head[2:3] in _FIRST_OPCODES


def read_batch(path: Path) -> Batch:
    """Decode everything but the data of tensors.

    Raises TruncatedError for a file that ends early, NotADumpError for a sound file of something else,
    and otherwise ReadError. Messages give the cause and leave the file's name to the caller.
    """
    file = File(StoredPath(LOCAL, Path(os.path.realpath(path))))
    return decode(Span(file, 0, file.size))


def decode(file: Span) -> Batch:
    content = read_pickle(file)
    if isinstance(content, PlainValues):
        raise NotADumpError(content.description)
    return content


def read_pickle(file: Span) -> Batch | PlainValues:
    try:
        _check_head(file.head(len(SIGNATURE)))
        with collector_paused():
            try:
                return _loaded(file, quick=True)
            except NotPlainError:
                return _loaded(file, quick=False)
    except ChangedError as error:
        raise TruncatedError("the file is still being written") from error
    except MemoryError as error:
        raise ReadError("there is not enough memory to read it") from error
    except (*MALFORMED, RecursionError) as error:
        raise ReadError("damaged, or laid out in a way that is not supported") from error


def _loaded(file: Span, *, quick: bool) -> Batch | PlainValues:
    loader = Loader(file, quick=quick)
    content = loader.load()
    # Only now is it known which long bytes are ordinary values. They are rare, so read it again.
    wanted = loader.unclaimed_bytes()
    return Loader(file, wanted, quick=quick).load() if wanted else content


def _check_head(head: bytes) -> None:
    if not head:
        raise TruncatedError("the file is empty")
    if head != SIGNATURE and (SIGNATURE.startswith(head) or head == b"\x80"):
        raise TruncatedError("cut short: the file stops inside its header")
    if head != SIGNATURE and not is_pickle(head):
        raise ReadError("neither a pickle of protocol 2 to 5 nor an archive written by torch.save")
