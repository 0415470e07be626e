"""Single values as people's files spell them. Whatever cannot be read is None."""

import hashlib
import math
import re
from collections.abc import Mapping
from typing import Any

from rollout_core.dataproto import Tensor
from rollout_core.errors import ReadError
from rollout_core.text import encodable, shorten

Scalar = bool | int | float | str

LARGEST_NUMBER = 1e100  # beyond it sums and squares overflow, so such a value is unknown
LARGEST_STEP = 2**53
ROLE_KEYS = ("role", "from", "speaker")
CONTENT_KEYS = ("content", "value", "text", "message")
LONGEST_LABEL = 200
DEEPEST_FIELD = 3
MOST_FIELDS = 2000  # distinct names in one dump that can be used as columns
MOST_VALUES_SEARCHED = 2 * MOST_FIELDS  # for them; lists and mappings count too
_SEQUENCES = (list, tuple)
_PLAIN = frozenset({bool, int, float, str, dict, list, type(None)})  # quicker to rule out than a Tensor
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,15}")  # as Python spells it, so "007" stays a name
_GROUPED_DIGITS = re.compile(r"[1-9][0-9]{0,2}([,'\s][0-9]{3})+")  # as spreadsheets show a whole number
_FLAG_WORDS = {"true": True, "yes": True, "y": True, "t": True}
_FLAG_WORDS |= {"false": False, "no": False, "n": False, "f": False}
_UNKNOWN_WORDS = frozenset({"", "none", "null", "nan", "n/a", "na", "inf", "-inf", "infinity", "-infinity"})


def unboxed(value: Any) -> Any:
    """Bytes as text, and an array of one number as that number. Anything else stays as it is."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if not isinstance(value, Tensor) or value.jagged or value.elements != 1:
        return value
    try:
        number = value.array().ravel()[0]
    except ReadError:
        return value
    # The shortest decimal that names the same float32, as for scores.
    return float(str(number)) if value.dtype == "float32" else number.item()


def as_number(value: Any) -> float | None:
    if type(value) is float:
        return value if abs(value) < LARGEST_NUMBER else None
    value = unboxed(value)
    if isinstance(value, str):
        word = value.strip().lower().replace("−", "-")
        if word in ("true", "false"):
            return float(word == "true")
        try:
            value = None if "_" in word else float(word)
        except ValueError:
            return None
    if isinstance(value, int | float) and abs(value) < LARGEST_NUMBER:
        return float(value)
    return None


def as_flag(value: Any) -> bool | None:
    value = unboxed(value)
    if isinstance(value, str) and (word := value.strip().lower()) in _FLAG_WORDS:
        return _FLAG_WORDS[word]
    number = as_number(value)
    return number == 1 if number in (-1, 0, 1) else None


def as_step(value: Any) -> int | None:
    if type(value) is str and _GROUPED_DIGITS.fullmatch(value.strip()):
        value = "".join(filter(str.isdigit, value))
    number = None if isinstance(value, bool) else as_number(value)
    return int(number) if number is not None and number.is_integer() and abs(number) < LARGEST_STEP else None


def as_id(value: Any) -> int | str | None:
    """An id or a name. 7, 7.0 and "7" are the same id."""
    if type(value) is int and abs(value) < LARGEST_STEP:
        return value
    value = unboxed(value)
    if isinstance(value, str):
        text = value.strip()
        if _WHOLE_NUMBER.fullmatch(text) and abs(int(text)) < LARGEST_STEP:
            return int(text)
        return short_text(text) or None
    if isinstance(value, bool):
        return str(value).lower()
    whole = as_step(value)
    if whole is not None:
        return whole
    return None if as_number(value) is None else repr(value)


def as_label(value: Any) -> str | None:
    name = as_id(value)
    return None if name is None else str(name)


def is_blank(value: Any) -> bool:
    """Whether a value says "unknown", as against something that we fail to understand."""
    value = unboxed(value)
    if isinstance(value, str):
        return value.strip().lower() in _UNKNOWN_WORDS
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def as_mapping(value: Any) -> Mapping[Any, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any] | tuple[Any, ...]:
    return value if isinstance(value, _SEQUENCES) else ()


def is_chat(value: Any) -> bool:
    """Whether a value is a list of messages, in any of the usual spellings."""
    items = as_list(value)
    if not items or not isinstance(items[0], dict):
        return False
    first = lower_keys(items[0])
    has_body = any(key in first for key in (*CONTENT_KEYS, "tool_calls"))
    return has_body and isinstance(first_present(first, ROLE_KEYS), str)


def lower_keys(item: Mapping[Any, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in item.items() if isinstance(key, str)}


def first_present(row: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if row.get(key) is not None:
            return row[key]
    return None


def without(row: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in row.items() if key not in keys}


def digest(*parts: str | bytes) -> str:
    encoded = [part.encode("utf-8", "replace") if isinstance(part, str) else part for part in parts]
    joined = b"".join([b"%d:%b" % (len(data), data) for data in encoded])
    return hashlib.sha1(joined, usedforsecurity=False).hexdigest()[:16]


def scalar_fields(fields: Mapping[Any, Any]) -> dict[str, Scalar]:
    """The values that a rule, a grouping or a curve can use, nested ones under dotted names."""
    found: dict[str, Scalar] = {}
    pending, budget = [("", fields, 1)], MOST_VALUES_SEARCHED
    for prefix, mapping, depth in pending:
        for key, value in mapping.items():
            budget -= 1
            if budget < 0:
                return found
            if not isinstance(key, str):
                continue
            if (scalar := as_scalar(value)) is not None:
                found[prefix + short_text(key)] = scalar
            elif type(value) is dict and depth < DEEPEST_FIELD:
                pending.append((f"{prefix}{short_text(key)}.", value, depth + 1))
    return found


def as_scalar(value: Any) -> Scalar | None:
    """A whole number that a float would round becomes text."""
    if type(value) not in _PLAIN and isinstance(value, Tensor):
        value = unboxed(value)
    if type(value) is str:
        return short_text(value)
    if type(value) is int and abs(value) < LARGEST_NUMBER:
        return value if abs(value) < LARGEST_STEP else str(value)
    if type(value) is bool or (type(value) is float and -LARGEST_NUMBER < value < LARGEST_NUMBER):
        return value
    return None


def numbers_in(mapping: Any) -> dict[str, float]:
    numbers = {name: as_number(value) for name, value in scalar_fields(as_mapping(mapping)).items()}
    return {name: number for name, number in numbers.items() if number is not None}


def short_text(text: str) -> str:
    """Text of bounded length that still differs wherever the whole text does."""
    if len(text) > LONGEST_LABEL:
        text = shorten(text, LONGEST_LABEL - 16) + digest(text)
    return encodable(text)
