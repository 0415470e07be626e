"""Printing where the locale lacks a character, as cp1252 lacks the minus sign."""

import codecs

PLAINER_SIGNS = "rollout-lens"  # the name of an error handler for encoding

_PLAINER = {"−": "-", "–": "-", "—": "-", "─": "-", "│": "|", "·": "|", "×": "x", "±": "+/-", "…": "..."}
_PLAINER |= {"≥": ">=", "≤": "<=", "≈": "~", "→": "->", "←": "<-", "“": '"', "”": '"', "‘": "'", "’": "'"}


def _plainer(error: UnicodeError) -> tuple[str, int]:
    """Our own signs become ASCII. Other text, which comes from dumps, is escaped so that none is lost."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    text = "".join(_PLAINER.get(sign, sign) for sign in error.object[error.start : error.end])
    return text.encode("ascii", "backslashreplace").decode(), error.end


codecs.register_error(PLAINER_SIGNS, _plainer)
