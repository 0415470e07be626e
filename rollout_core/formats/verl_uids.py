"""verl's names for the outputs of a rollout: `<prompt>_<rollout>_<output>`."""

import re

_UID = re.compile(r"(.+)_(\d{1,9})_(\d{1,9})")
_PADDING = re.compile(r"pad[0-9a-f]{32}(_\d+_\d+)?", re.IGNORECASE)


def parts_of(uid: object) -> tuple[str, str, int] | None:
    match = _UID.fullmatch(uid) if isinstance(uid, str) else None
    return (match[1], match[2], int(match[3])) if match else None


def is_padding(uid: object) -> bool:
    """Whether the row was added only to fill a batch."""
    return isinstance(uid, str) and _PADDING.fullmatch(uid) is not None
