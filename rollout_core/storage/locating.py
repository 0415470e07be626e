"""From a path or URL, as the user gave it, to the store that holds it."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from rollout_core.errors import UsageError
from rollout_core.storage.local import LOCAL
from rollout_core.storage.store import StoredPath, StoreError, cause_of

_URL = re.compile(r"((?:[a-z][\w+.-]*::)*[a-z][\w+.-]+)://(.*)", re.IGNORECASE | re.DOTALL)
_SECRET = re.compile(r"^[^/:]*:(?!\d+(/|$)).*@|\?.*=", re.DOTALL)  # a password, or a signature
_USUAL_NAMES = {"s3a": "s3", "gcs": "gs"}
_ADVICE = "give a dump, or a folder that holds dumps"


def existing(path: str | os.PathLike[str]) -> StoredPath:
    """Raises `UsageError` for what does not exist, and `StoreError` where the store will not say."""
    text = os.fspath(path)
    url = _URL.fullmatch(text)
    if url is None:
        return _local(text)
    protocol, rest = url[1].lower(), url[2]
    if protocol in ("file", "local"):
        return _local(rest if os.path.lexists(rest) else unquote(rest))
    # Neither message may repeat the URL.
    if "::" in protocol or re.search(r"::\w+://", rest):
        raise UsageError("a chain of URLs, joined by '::', cannot be opened; give the files' own URL")
    if _SECRET.search(rest) or (protocol.startswith("http") and "@" in rest.partition("/")[0]):
        raise UsageError(
            f"this {protocol}:// URL has a password or a query in it, which would be shown and saved; "
            "put credentials in the environment, or in fsspec's configuration"
        )
    return _remote(_USUAL_NAMES.get(protocol, protocol), rest)


def _local(path: str) -> StoredPath:
    try:
        return StoredPath(LOCAL, LOCAL.resolve(Path(path).expanduser()))
    except FileNotFoundError:
        raise UsageError(f"{path}: no such file or folder; {_ADVICE}") from None
    except (OSError, RuntimeError, ValueError) as error:
        raise UsageError(f"{path}: {cause_of(error)}") from None


def _remote(protocol: str, rest: str) -> StoredPath:
    from rollout_core.storage.remote import RemoteStore

    found = StoredPath(RemoteStore(protocol), Path(os.path.normpath("/" + rest.lstrip("/"))))
    if not found.name:
        raise UsageError(f"{protocol}://: name a bucket or a host, as in {protocol}://name/results")
    try:
        found.status()
    except FileNotFoundError:
        if _lacks_bucket(found):
            raise UsageError(f"{found.address}: there is no bucket named {found.path.parts[1]}") from None
        raise UsageError(f"{found.address}: no such file or folder; {_ADVICE}") from None
    except OSError as error:
        raise StoreError(f"{found.address}: {cause_of(error)}") from None
    return found


def _lacks_bucket(file: StoredPath) -> bool:
    if not file.address.startswith(("s3:", "gs:")):
        return False
    try:
        file.store.status(Path(*file.path.parts[:2]))
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False
