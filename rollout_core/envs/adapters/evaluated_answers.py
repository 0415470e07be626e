"""Keeping code away from the reasoning-gym scorers that run an answer as Python.

An answer may come from a model or, in a replay, from a stranger's file.
"""

import re

_WITH_EVAL = frozenset({"binary_matrix", "n_queens", "spiral_matrix", "string_insertion"})
_WITH_SYMPY = frozenset(
    {"countdown", "intermediate_integration", "polynomial_multiplication", "puzzle24", "simple_integration"}
)
GUARDED_TASKS = _WITH_EVAL | _WITH_SYMPY

# Without parentheses, dots and braces nothing can be called.
_LISTS = re.compile(r"""[\w\s\[\],'"-]*""", re.ASCII)
# Without quotes, underscores and attributes only the names below can be reached.
_FORMULA = re.compile(r"(?:[A-Za-z\d\s+\-*/^(),=]|\.(?=\d))*", re.ASCII)
_FUNCTIONS = re.compile(r"[A-Za-z]|a?(sin|cos|tan|cot|sec|csc)h?|exp|log|ln|sqrt|Abs|abs|pi")


def is_safe_to_score(task: str, answer: str) -> bool:
    words = re.findall(r"[A-Za-z]+", answer)
    if task in _WITH_EVAL:
        return bool(_LISTS.fullmatch(answer)) and "for" not in words
    if task in _WITH_SYMPY:
        return bool(_FORMULA.fullmatch(answer)) and all(map(_FUNCTIONS.fullmatch, words))
    return True
