"""How an episode ended, and what answer was expected, under the names that most tools use."""

from collections.abc import Mapping
from typing import Any

from rollout_core.formats.dialects.chat import as_text
from rollout_core.text import shorten
from rollout_core.values import (
    as_flag,
    as_label,
    as_list,
    as_mapping,
    as_number,
    first_present,
    is_blank,
    unboxed,
)

_LONGEST_ERROR = 500
_SECTIONS = ("info", "metadata", "metrics", "result", "extra_info", "extra_fields", "reward_extra_info")
_ERROR_KEYS = ("error", "errors", "exception", "exception_info", "error_message", "error_msg", "traceback")
_ERROR_FLAGS = ("has_error", "is_error", "errored")
_TRUNCATION_FLAGS = ("truncated", "is_truncated", "was_truncated")
_REASON_KEYS = ("finish_reason", "stop_reason", "stop_condition", "termination_reason", "status")
_ERROR_REASONS = frozenset({"error", "has_error", "errored", "exception", "crashed", "abort", "aborted"})
_LIMIT_REASONS = frozenset(
    """length max_tokens model_length max_length truncated max_turns max_steps max_turns_exceeded
    prompt_too_long context_window_exceeded max_response_length_exceeded
    max_prompt_length_exceeded""".split()  # noqa: SIM905
)
_NORMAL_REASONS = frozenset({"stop", "eos", "end_turn", "stop_sequence", "tool_calls", "env_done"})
ABOUT_ERRORS = frozenset({*_SECTIONS, *_ERROR_KEYS, *_ERROR_FLAGS, *_REASON_KEYS})
ABOUT_LIMITS = frozenset({*_SECTIONS, *_TRUNCATION_FLAGS, *_REASON_KEYS})
_ERROR_TEXT_KEYS = ("error_chain_str", "message", "exception_message", "error", "exception_type", "type")
# Not "answer" or "label", which may as well be the model's answer and its grade.
_EXPECTED_KEYS = (
    "gts",
    "ground_truth",
    "gt",
    "gt_answer",
    "gold",
    "gold_answer",
    "expected_answer",
    "expected",
)
ABOUT_ANSWERS = (*_EXPECTED_KEYS, "reward_model")


def error_in(row: Mapping[str, Any]) -> str | None:
    """What the row, or a section such as its `info`, says went wrong around the model."""
    if ABOUT_ERRORS.isdisjoint(row):
        return None
    for section in _sections_about(row, ABOUT_ERRORS):
        for key in _ERROR_KEYS:
            if key in section and (text := error_text(section[key])):
                return text
        for key in _ERROR_FLAGS:
            if key in section and as_flag(section[key]):
                return key
        for key in _REASON_KEYS:
            if key in section and (reason := _word(section[key])) in _ERROR_REASONS:
                return f"{key}: {reason}"
    return None


def error_text(value: Any) -> str | None:
    """An error given as text, as true, as an object or in a list. A number is a measurement, and no error."""
    value = unboxed(next(iter(as_list(value)), None) if isinstance(value, list | tuple) else value)
    if value is True or (isinstance(value, str) and value.strip().lower() == "true"):
        return "error"
    if isinstance(value, dict):
        text = first_present(value, _ERROR_TEXT_KEYS)
        if not any(isinstance(item, str) and item for item in value.values()):
            return None
        value = text if isinstance(text, str) and text else as_text(value)
    if (
        not isinstance(value, str)
        or is_blank(value)
        or as_number(value) is not None
        or as_flag(value) is False
    ):
        return None
    return (
        None
        if value.strip().lower() in ("ok", "-", "[]", "{}")
        else shorten(as_text(value).strip(), _LONGEST_ERROR)
    )


def truncated_in(row: Mapping[str, Any]) -> bool | None:
    """Whether a limit on length or turns ended it; None where the row does not say."""
    if ABOUT_LIMITS.isdisjoint(row):
        return None
    said = None
    for section in _sections_about(row, ABOUT_LIMITS):
        for key in _TRUNCATION_FLAGS:
            if key in section and (flag := as_flag(section[key])) is not None:
                return flag
        for key in _REASON_KEYS:
            reason = _word(section.get(key))
            if reason in _LIMIT_REASONS:
                return True
            if reason in _NORMAL_REASONS:
                said = False
    return said


def expected_in(row: Mapping[str, Any]) -> str | None:
    value = first_present(row, _EXPECTED_KEYS)
    return expected_text(as_mapping(row.get("reward_model")).get("ground_truth") if value is None else value)


def expected_text(value: Any) -> str | None:
    """Of bounded length, and the same for 7, 7.0 and "7"."""
    return as_label(as_text(value) if isinstance(value, dict | list | tuple) else value)


def _sections_about(row: Mapping[str, Any], keys: frozenset[str]) -> list[Mapping[str, Any]]:
    sections = [row[name] for name in _SECTIONS if name in row and isinstance(row[name], dict)]
    return [row, *(section for section in sections if not section.keys().isdisjoint(keys))]


def _word(value: Any) -> str | None:
    return value.strip().lower() if isinstance(value, str) and len(value) < 40 else None
