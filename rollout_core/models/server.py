"""Which model to ask, and how."""

from typing import NamedTuple
from urllib.parse import urlsplit

from rollout_core.errors import UsageError

CONCURRENCY = 8
TIMEOUT = 120  # seconds for one request


class ModelServer(NamedTuple):
    endpoint: str
    model: str
    concurrency: int = CONCURRENCY  # requests at once
    timeout: float = TIMEOUT
    temperature: float | None = None  # None leaves it to the server
    max_tokens: int | None = None  # of one reply; None leaves it to the server


def server_at(endpoint: str | None, model: str | None) -> ModelServer | None:
    if endpoint is None and model is None:
        return None
    if not endpoint or not model:
        raise UsageError("--endpoint and --model go together")
    try:
        address = urlsplit(endpoint)
        usable = address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise UsageError("--endpoint must be a URL such as http://127.0.0.1:8000/v1")
    return ModelServer(endpoint, model)
