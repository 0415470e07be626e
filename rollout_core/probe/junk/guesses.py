"""Answers that are worth a try in any task."""

import math
from itertools import permutations

from rollout_core.probe.junk.forms import NUMBER

CHOICES = (*"ABCDE", "yes", "no", "true", "false")
NUMBERS = tuple(map(str, (*range(101), 120, 150, 180, 200, 250, 300, 365, 500, 1000, -1)))
_MOST_TERMS = 12


def sums_and_products(task: str) -> list[str]:
    """What simple arithmetic makes of the task's last whole numbers."""
    terms = [int(text) for text in NUMBER.findall(task) if "." not in text and len(text) < 20][-_MOST_TERMS:]
    results = [sum(terms), math.prod(terms)] if terms else []
    for a, b in permutations(terms[:2] + terms[2:][-2:], 2):
        results += [a + b, a * b, a - b]
    return list(map(str, dict.fromkeys(results)))
