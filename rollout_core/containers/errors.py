"""The one error that only reading a file's rows can give."""

from rollout_core.errors import NotADumpError


class MayHoldEpisodesError(NotADumpError):
    """A sound file that gives no episodes and yet may hold some, as an archive may. It deserves a warning."""
