"""verl's names for the outputs of a rollout: `<prompt>_<rollout>_<output>`."""

import re
from collections.abc import Sequence

UID = re.compile(r"(.+)_(\d{1,9})_(\d{1,9})")
_FIRST_OUTPUT = re.compile(r"([!-~]{1,150})_[0-9]{1,9}_0")
_PADDING = re.compile(r"pad[0-9a-f]{32}(_\d+_\d+)?", re.IGNORECASE)


def parts_of(uid: object) -> tuple[str, str, int] | None:
    match = UID.fullmatch(uid) if isinstance(uid, str) else None
    return (match[1], match[2], int(match[3])) if match else None


def is_padding(uid: object) -> bool:
    """Whether the row was added only to fill a batch."""
    return isinstance(uid, str) and _PADDING.fullmatch(uid.strip()) is not None


def are_real(uids: Sequence[object]) -> list[bool]:
    """False for each that is padding."""
    if set(map(type, uids)) == {str} and "pad" not in "".join(map(str, uids)).lower():
        return [True] * len(uids)
    return [not is_padding(uid) for uid in uids]


def prompts_of_first_outputs(uids: Sequence[object]) -> list[str | None]:
    """The prompt part of each that plainly names a rollout's first output, and otherwise None."""
    matches = [_FIRST_OUTPUT.fullmatch(uid) if type(uid) is str else None for uid in uids]
    return [match[1] if match else None for match in matches]
