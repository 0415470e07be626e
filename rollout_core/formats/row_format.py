"""All that a format from outside need be."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rollout_core.episode import Episode


class RowFormat(NamedTuple):
    """A format with one episode in each row of JSON, a table or a pickle.

    `matches` says whether a row is of this format, and `to_episode` reads such a row. It need set only
    `messages` and `score`: the problem, the turns, the fields and the key are filled in where left out.
    """

    name: str
    matches: Callable[[dict[str, Any]], bool]
    to_episode: Callable[[dict[str, Any]], Episode]
    version: int = 1  # raise it when code outside the plug-in's own module changes what it reads
