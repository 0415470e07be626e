"""The names of labels and scans, which must be usable in a condition such as `label.NAME == 1`."""

import unicodedata
from collections.abc import Iterable

from rollout_core.errors import UsageError

LABEL_PREFIX = "label."
SCAN_PREFIX = "scan."
_LONGEST = 80
_COMPARING = "<>="


def checked_name(text: str, known: Iterable[str] = ()) -> str:
    """A name that differs from a `known` one only in its letter case is that one."""
    name = unicodedata.normalize("NFC", " ".join(text.split()))
    if not name:
        raise UsageError("the name is empty")
    if len(name) > _LONGEST:
        raise UsageError(f"a name may have at most {_LONGEST} characters")
    if not name.isprintable() or any(sign in name for sign in _COMPARING):
        raise UsageError(f"{name!r} cannot be a name: it holds <, >, = or a control character")
    return next((other for other in known if other.casefold() == name.casefold()), name)
