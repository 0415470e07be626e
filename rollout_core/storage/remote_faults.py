"""What went wrong in an object store, in our own words: a library's message may quote a credential."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager

from rollout_core.errors import LensError
from rollout_core.storage.store import StoreError

_REFUSALS_OF_ONE_FILE = {
    None: "access was refused",
    "403": "access was refused",
    "AccessDenied": "access was refused",
    "InvalidObjectState": "it is archived, and must be restored before it can be read",
}
# By the names of classes, since each backend has its own, and need not be installed.
_CAUSES = {
    "NoCredentials|PartialCredentials|DefaultCredentials|ProfileNotFound": (
        "no credentials were found; see docs/remote.md for where they are looked for"
    ),
    "Token|CredentialRetrieval|RefreshError": "the credentials have expired, or could not be renewed",
    "SSL|Certificate": "no secure connection to the store could be made",
    "EndpointConnection|ConnectTimeout|ClientConnector|ConnectionRefused|gaierror": (
        "the store cannot be reached"
    ),
    "Timeout": "the store stopped answering",
    "Payload|Incomplete|Connection|Disconnected|HTTPClient": "the connection was lost",
}


class RangeError(StoreError):
    """The file ends before the range that was asked for."""


@contextmanager
def own_errors(address: str) -> Iterator[None]:
    """Raises `OSError` for a file that is missing or refused, and `StoreError` for all else."""
    try:
        yield
    except LensError:
        raise
    except Exception as error:  # a backend may raise anything
        raise _translated(error, address) from None


def _translated(error: Exception, address: str) -> Exception:
    code = _code_of(error)
    kinds = " ".join(kind.__name__ for each in (error, error.__cause__) for kind in type(each).__mro__)
    cause = next((cause for pattern, cause in _CAUSES.items() if re.search(pattern, kinds)), None)
    status = getattr(error.__cause__, "status", None) or getattr(error, "code", None)
    refused = isinstance(error, PermissionError) or status in (401, 403) or "Forbidden" in str(error)[:20]
    if code == "InvalidRange" or status == 416:
        return RangeError(f"{address}: it has shrunk")
    if cause:
        return StoreError(f"{address}: {cause}")
    if refused and code in _REFUSALS_OF_ONE_FILE:
        return PermissionError(errno.EACCES, _REFUSALS_OF_ONE_FILE[code])
    if refused:
        return StoreError(f"{address}: the store refused the credentials ({code})")
    # Over HTTP, fsspec gives any failure as a file that is not found.
    if isinstance(error, FileNotFoundError) and status in (None, 404):
        return FileNotFoundError(errno.ENOENT, "no such file or folder")
    return StoreError(f"{address}: the request failed ({code or status or type(error).__name__})")


def _code_of(error: Exception) -> str | None:
    """S3's own name for the fault, such as ExpiredToken."""
    response = getattr(error.__cause__, "response", None) or getattr(error, "response", None)
    code = response.get("Error", {}).get("Code") if isinstance(response, dict) else None
    return code if isinstance(code, str) and re.fullmatch(r"[\w.]{1,60}", code) else None
