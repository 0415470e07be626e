"""The errors that users see. Each message is one line that stands without a traceback."""


class LensError(Exception):
    """Something could not be done. The command line exits with 1."""


class UsageError(LensError, ValueError):
    """The request itself is wrong. The command line exits with 2."""


class ReadError(LensError):
    """A file could not be read as a dump."""


class TruncatedError(ReadError):
    """A file ends early: it is still being written, or its writer died."""


class NotADumpError(ReadError):
    """A file is sound but holds no rollouts, like a config or model weights."""
