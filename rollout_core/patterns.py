"""The user's regular expressions. RE2 runs them in linear time, so none can hang the app."""

from typing import Any

from rollout_core.errors import UsageError
from rollout_core.text import encodable


def compile_pattern(pattern: str, *, literal: bool = False, ignore_case: bool = False) -> Any:
    """An object with the interface of `re.Pattern`."""
    import re2

    options = re2.Options()
    options.log_errors = False
    options.literal = literal
    options.case_sensitive = not ignore_case
    try:
        return re2.compile(encodable(pattern), options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise UsageError(
            f"{pattern!r} is not a regular expression that we can run: {cause}. "
            "The syntax is RE2's, which has no look-around and no back-references"
        ) from None
