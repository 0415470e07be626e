"""What a format declares. Code above `formats` goes by these traits, and never by a format's name."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from rollout_core.episode import Episode

if TYPE_CHECKING:
    from rollout_core.formats.scalars import ScalarColumns
    from rollout_core.formats.source import Source


class WholeFileNeededError(Exception):
    """These rows cannot be understood one at a time, so the file's episodes must be read in one pass."""


class SideFile(NamedTuple):
    """A file that belongs with a dump. `path` is a regular expression, searched for in a whole path.

    `beside` is a path from that file's folder, in which \\1 stands for what the first group matched.
    """

    path: str
    beside: str = ""
    head: bytes | None = None  # of a file to ignore: searched for in the first 4 kB


class UnreadFile(NamedTuple):
    """A file of the tool's that holds episodes in a way that we do not read, and so gets a warning."""

    path: str  # a regular expression, searched for in a whole path
    cause: str


class EpisodeFiles(NamedTuple):
    """Files of one episode each, which make their folder one dump. Both tests are regular expressions."""

    path: str  # searched for in the whole path
    head: bytes | None = None  # searched for in the first 4 kB, where the path does not decide
    in_subfolders: bool = False  # each has a folder of its own, whose other files are passed over


class Format(NamedTuple):
    """One tool's way of writing episodes. A module in `formats` offers one as `FORMAT`.

    `claims` sees a file's name, container and first rows, and must be quick. `read` yields the episodes as
    the file says them, each with its `rows`. Raise `version` when that output changes: it retires the cache.
    """

    name: str
    claims: Callable[["Source"], bool]
    read: Callable[["Source"], Iterator[Episode]]
    version: int = 1
    priority: int = 50  # the highest that claims a file reads it; looser shapes have 30 or less
    prepare: Callable[["Source"], None] | None = None  # says where the rows are, as with `use_items`
    row_by_row: bool = False  # a row is an episode that needs no other row, so a file can be read in pieces
    # But for rows of one step that share the value of this field, where it fits this regular expression.
    joined_by: tuple[str, str] = ("", "")
    # A quicker way to what `read` gives the index. It may give up with `WholeFileNeededError`.
    scalars: Callable[["Source"], Iterator["ScalarColumns"]] | None = None
    # Likewise to what is measured of text: episodes with only their messages, turns, step, env, group,
    # problem, `truncated` and rows as fields.
    chats: Callable[["Source"], Iterator[Episode]] | None = None
    score_field: str | None = None  # the name under which the file has the score
    fields_are_rewards: bool = False  # whatever stands beside the score, the reward function returned
    judges_apart: bool = False  # an environment says what is a success, whose reward may rightly be 0
    guesses_turns: bool = False  # a reply is one text, which is split at the lines that name a role
    is_derived: bool = False  # we wrote it from other dumps, so it can be made again
    backs_up: str | None = None  # the ending of a file of the same stem, of which this is a lesser copy
    episode_files: tuple[EpisodeFiles, ...] = ()
    consults: tuple[SideFile, ...] = ()  # a dump at `path` is read again when `beside` changes
    ignores: tuple[SideFile, ...] = ()  # a file at `path` is passed over, if `beside` exists or is not given
    unread: tuple[UnreadFile, ...] = ()  # among the files that would never be opened, such as YAML
    hidden_folders: tuple[str, ...] = ()  # searched although their names begin with a dot


class Traits(NamedTuple):
    """What those above need to know of a dump's format and container."""

    has_tensors: bool = False
    held_whole: bool = False  # reading one episode costs as much as reading them all
    fields_are_rewards: bool = False
    score_field: str | None = None
    backs_up: str | None = None
    in_pieces: bool = False  # a span of its bytes can be read alone
    judges_apart: bool = False
    joining_field: str = ""  # these two are the format's `joined_by`
    joining_pattern: str = ""
    guesses_turns: bool = False
