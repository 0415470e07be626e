"""Filler text that, like real transcripts, repeats its words and not its sentences."""

from random import Random

_WORDS = (
    *(
        "after",
        "because",
        "before",
        "box",
        "check",
        "corner",
        "count",
        "each",
        "first",
        "goal",
        "left",
        "move",
    ),
    *(
        "next",
        "number",
        "only",
        "path",
        "push",
        "remains",
        "so",
        "step",
        "sum",
        "that",
        "the",
        "then",
        "total",
    ),
    *("twice", "wall", "we", "which", "with"),
)
_MEAN_LENGTH = len(" ".join(_WORDS)) / len(_WORDS)


def prose(random: Random, characters: int) -> str:
    """About this many characters."""
    return " ".join(random.choices(_WORDS, k=round(characters / _MEAN_LENGTH)))
