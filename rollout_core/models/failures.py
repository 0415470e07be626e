"""Why a request gave no reply, and how to tell from what a server says."""

import re

from rollout_core.errors import LensError

# As llama.cpp, vLLM, SGLang, OpenAI, Anthropic and TGI word it.
_OVERFLOW = re.compile(
    r"exceed_context_size|context[ _](length|size|window)|maximum model length|prompt is too long"
    r"|input.{0,40} (is too long|tokens.{0,40} must be <=)",
    re.IGNORECASE,
)
_CONTEXT_SIZE = re.compile(
    r"(?:n_ctx\W+|context (?:length|size)(?: is| of)?(?: only)? \(?|maximum model length of |tokens > )(\d+)"
)
_FLAGGED = re.compile(r"moderation|flagged|content[ _](policy|filter)", re.IGNORECASE)


class RequestError(LensError):
    """One request failed. Others may succeed."""


class ContextOverflowError(RequestError):
    """The conversation is longer than the model's context."""

    def __init__(self, message: str, context_tokens: int | None = None) -> None:
        super().__init__(message)
        self.context_tokens = context_tokens  # the size of the context, where the server says


class KeyRefusedError(LensError):
    """The key is wrong or has run out of credit, so no further request can succeed."""


class RequestCancelledError(LensError):
    """The work was stopped before the reply came."""

    def __init__(self) -> None:
        super().__init__("the request was cancelled")


def failure_of(status: int, said: str) -> RequestError | KeyRefusedError:
    """The error for an HTTP status and the body that came with it."""
    cause = f"status {status}: {said}" if said else f"status {status}"
    # Routers also answer 403 to one request that their moderation flagged.
    forbidden = status == 403 and not _FLAGGED.search(said)
    if status in (401, 402) or forbidden or "insufficient_quota" in said:
        return KeyRefusedError(f"the server refused the key in OPENAI_API_KEY ({cause})")
    if status == 413 or (status != 429 and _OVERFLOW.search(said)):
        size = _CONTEXT_SIZE.search(said)
        message = f"the conversation does not fit the model's context ({cause})"
        return ContextOverflowError(message, int(size[1]) if size else None)
    return RequestError(f"the request failed: {cause}")
