"""An environment's hidden goal, laid out for reading."""

import json
from collections.abc import Mapping
from textwrap import indent
from typing import Any

_SHORT_LINE = 60  # characters


def goal_texts(goal: Mapping[str, Any]) -> dict[str, str]:
    return {name: _outline(value) for name, value in goal.items()}


def _outline(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, dict) and value:
        entries = [_entry(name, _outline(item)) for name, item in value.items()]
        line = ", ".join(entries)
        return line if len(line) <= _SHORT_LINE and "\n" not in line else "\n".join(entries)
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return "\n".join("- " + _outline(item).replace("\n", "\n  ") for item in value)
    return json.dumps(value, ensure_ascii=False)


def _entry(name: str, text: str) -> str:
    return f"{name}:\n{indent(text, '  ')}" if "\n" in text or text.startswith("- ") else f"{name}: {text}"
