"""The cells of a table, which may hold messages spelled out as text."""

import ast
import re
from typing import Any

from rollout_core.containers.json_text import value_at
from rollout_core.values import is_chat

_LIST_OF_OBJECTS = re.compile(r"""\s*\[\s*\{\s*["']""")
_LONGEST_LITERAL = 2**22  # characters; Python's parser needs about a hundred bytes for each


def with_chats_parsed(row: dict[str, Any]) -> dict[str, Any]:
    chats = {
        name: value
        for name, cell in row.items()
        if type(cell) is str and _LIST_OF_OBJECTS.match(cell) and is_chat(value := parsed_cell(cell))
    }
    return row | chats if chats else row


def parsed_cell(cell: Any) -> Any:
    """A list or object from its JSON, or from Python's spelling, which pandas writes. Else the cell."""
    if not isinstance(cell, str) or not (text := cell.strip()).startswith(("[", "{")):
        return cell
    if (parsed := value_at(text, 0)) and parsed.end == len(text):
        return parsed.value
    text = text.replace("}\n {", "}, {")  # NumPy, which holds the lists of a Parquet file, prints no commas
    try:
        return ast.literal_eval(text) if len(text) <= _LONGEST_LITERAL else cell
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return cell
