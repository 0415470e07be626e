"""The policy that asks a language model behind an OpenAI-compatible server."""

import os
import re
from collections.abc import Sequence
from json import JSONDecodeError
from random import Random
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from rollout_core.episode import Message
from rollout_core.errors import LensError, UsageError

KEY_VARIABLE = "OPENAI_API_KEY"
CONCURRENCY = 8
TIMEOUT = 120  # seconds for one request
_RETRIES = 2
_SHORTEST_SECRET = 8  # characters
_BROKEN_OFF = ("abort", "error")  # finish reasons that come with status 200 and part of an answer


class Server(NamedTuple):
    endpoint: str
    model: str
    concurrency: int = CONCURRENCY
    timeout: float = TIMEOUT


def server_at(endpoint: str | None, model: str | None) -> Server | None:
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
    return Server(endpoint, model)


class ModelPolicy:
    """Safe to call from many threads."""

    def __init__(self, server: Server) -> None:
        import openai

        self._model = server.model
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            # The HTTP library would refuse it too, and quote it in a form that could not be blanked out.
            raise UsageError(f"{KEY_VARIABLE} holds characters that cannot be sent in a header")
        self._client = openai.OpenAI(
            base_url=server.endpoint,
            api_key=self._key or "none",  # local servers want no key, but the client insists on one
            timeout=server.timeout,
            max_retries=_RETRIES,
        )

    def __call__(self, messages: Sequence[Message], rng: Random) -> str:
        try:
            reply = self._client.chat.completions.create(
                model=self._model, messages=_chat(messages), seed=rng.getrandbits(31)
            )
            if not getattr(reply, "choices", None):
                raise LensError("the server's reply holds no completion")
            choice = reply.choices[0]
            if choice.finish_reason in _BROKEN_OFF:
                raise LensError(f"the server broke off its reply ({choice.finish_reason})")
            # A model that spends all its tokens on reasoning has answered, with nothing.
            text = choice.message and (choice.message.content or "")
            if not isinstance(text, str):
                raise LensError("the server's reply holds no text")
            # A short key is a dummy, and may be a word of the answer.
            return self._without_key(text) if len(self._key) >= _SHORTEST_SECRET else text
        except JSONDecodeError:
            raise LensError("the request failed: the server's reply is not valid JSON") from None
        except Exception as error:
            # The client quotes a server, after a dash, only if it words its errors as OpenAI does.
            detail = str(getattr(error, "body", None) or error.__cause__ or "")
            cause = (
                f"{error} - {detail}" if detail not in str(error) and " - " not in str(error) else str(error)
            )
            raise LensError(f"the request failed: {self._without_key(cause)}") from None

    def _without_key(self, text: str) -> str:
        """Servers quote a key that they reject. A short one is blanked only where it stands as a word."""
        if len(self._key) >= _SHORTEST_SECRET:
            return text.replace(self._key, "[key]")
        return re.sub(rf"(?<!\w){re.escape(self._key)}(?!\w)", "[key]", text) if self._key else text


def _chat(messages: Sequence[Message]) -> list[Any]:
    """Tool results go as user text: the calls were plain text, and many templates need roles to alternate."""
    chat: list[dict[str, str]] = []
    for message in messages:
        role = message.role if message.role in ("system", "assistant") else "user"
        text = f"Tool result: {message.content}" if message.role == "tool" else message.content
        if chat and chat[-1]["role"] == role:
            chat[-1]["content"] += f"\n\n{text}"
        else:
            chat.append({"role": role, "content": text})
    return chat
