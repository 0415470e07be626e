"""The one chat client. Requests run on an event loop of its own, where each can be broken off at once."""

import asyncio
import json
import random
import re
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import Any, Self

from rollout_core.episode import Message
from rollout_core.models.failures import (
    KeyRefusedError,
    RequestCancelledError,
    RequestError,
    failure_of,
)
from rollout_core.models.key import ApiKey
from rollout_core.models.reply import Reply, read_reply
from rollout_core.models.server import ModelServer
from rollout_core.text import encodable, shorten

_RETRIES = 2  # after a time-out, a lost connection or a fault of the server
_RETRIES_WHEN_BUSY = 8  # after status 429: about two minutes in all
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0  # seconds
_POLLING = 0.05  # seconds between looks at `stop`
_LONGEST_ERROR = 400  # characters of a server's complaint
_NO_SCHEMAS = re.compile(r"response_format|json_schema", re.IGNORECASE)


class _PassingError(RequestError):
    """Worth another try."""

    def __init__(self, message: str, *, busy: bool = False, pause: float | None = None) -> None:
        super().__init__(message)
        self.busy, self.pause = busy, pause


class ChatClient:
    """Safe to call from many threads, and sends at most `server.concurrency` requests at once.

    Use it in a `with` block. Once `stop` is set, or the block ends, every unanswered request raises
    `RequestCancelledError` and its connection is closed, so that the server stops writing. After a refused
    key, every request raises `KeyRefusedError` without being sent; those already sent are left to finish.
    """

    def __init__(self, server: ModelServer, stop: threading.Event | None = None) -> None:
        import openai

        self.server = server
        self._key = ApiKey()
        self._api = openai.AsyncOpenAI(
            base_url=server.endpoint, api_key=self._key.to_send(), timeout=server.timeout, max_retries=0
        )
        self._stop = stop or threading.Event()
        self._closed = False
        self._closing = threading.Lock()
        self._slots = asyncio.Semaphore(server.concurrency)
        self._requests: set[asyncio.Task[Reply]] = set()
        self._refusal: str | None = None
        self._busy_until = 0.0
        self._takes_schemas = True
        self._limit_name = "max_tokens"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run_loop, daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        with self._closing:
            self._closed = True
        self._thread.join(1)

    def ask(
        self, messages: Sequence[Message], *, seed: int | None = None, schema: Mapping[str, Any] | None = None
    ) -> Reply:
        """Wait for the reply. `schema` asks for JSON of that shape, where the server can enforce one."""
        return self.submit(messages, seed=seed, schema=schema).result()

    def submit(
        self, messages: Sequence[Message], *, seed: int | None = None, schema: Mapping[str, Any] | None = None
    ) -> Future[Reply]:
        """`ask`, without waiting."""
        reply: Future[Reply] = Future()
        request = (as_chat(messages), seed, schema)

        def finish(task: asyncio.Task[Reply]) -> None:
            self._requests.discard(task)
            if error := RequestCancelledError() if task.cancelled() else task.exception():
                reply.set_exception(error)
            else:
                reply.set_result(task.result())

        def begin() -> None:
            task = self._loop.create_task(self._answer(*request))
            self._requests.add(task)
            task.add_done_callback(finish)

        with self._closing:
            if self._closed or self._stop.is_set():
                reply.set_exception(RequestCancelledError())
            else:
                self._loop.call_soon_threadsafe(begin)
        return reply

    def _run_loop(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve_until_stopped())

    async def _serve_until_stopped(self) -> None:
        while not (self._closed or self._stop.is_set()):
            await asyncio.sleep(_POLLING)
        with self._closing:
            self._closed = True
        await asyncio.sleep(0)  # requests that were submitted a moment ago begin
        while self._requests:
            for task in self._requests:
                task.cancel()
            await asyncio.wait(self._requests, timeout=_POLLING)
        await self._api.close()

    async def _answer(
        self, chat: list[dict[str, str]], seed: int | None, schema: Mapping[str, Any] | None
    ) -> Reply:
        faults = refusals = 0
        async with self._slots:
            while True:
                while (pause := self._busy_until - time.monotonic()) > 0:
                    await asyncio.sleep(pause)
                if self._refusal:
                    raise KeyRefusedError(self._refusal)
                try:
                    body = await self._send(self._request(chat, seed, schema))
                except _PassingError as error:
                    faults, refusals = faults + (not error.busy), refusals + error.busy
                    if faults > _RETRIES or refusals > _RETRIES_WHEN_BUSY:
                        raise RequestError(str(error)) from None
                    await self._back_off(error, refusals if error.busy else faults)
                else:
                    return read_reply(body, "\n".join(message["content"] for message in chat))

    async def _back_off(self, error: _PassingError, tries: int) -> None:
        doubling = _FIRST_PAUSE * 2 ** (tries - 1) * random.uniform(0.75, 1)
        pause = min(doubling if error.pause is None else error.pause, _LONGEST_PAUSE)
        if error.busy:  # the limit is on the account, so all requests wait
            self._busy_until = max(self._busy_until, time.monotonic() + pause)
        else:
            await asyncio.sleep(pause)

    def _request(
        self, chat: list[dict[str, str]], seed: int | None, schema: Mapping[str, Any] | None
    ) -> dict[str, Any]:
        request: dict[str, Any] = {
            "model": self.server.model,
            "messages": chat,
            "seed": seed,
            "temperature": self.server.temperature,
            self._limit_name: self.server.max_tokens,
        }
        if schema and self._takes_schemas:
            strict = schema.get("additionalProperties") is False  # OpenAI enforces no other kind
            shape = {"name": "answer", "schema": schema, "strict": strict}
            request["response_format"] = {"type": "json_schema", "json_schema": shape}
        return {name: value for name, value in request.items() if value is not None}

    async def _send(self, request: dict[str, Any]) -> object:
        import openai

        try:
            # The library's limit is on each read, which a server that trickles would never reach.
            async with asyncio.timeout(self.server.timeout):
                response = await self._api.chat.completions.with_raw_response.create(**request)
            return json.loads(self._key.blank_in_answer(response.text))
        except (TimeoutError, openai.APITimeoutError):
            raise _PassingError(f"the request timed out after {self.server.timeout:g} s") from None
        except openai.APIStatusError as error:
            answer = error.response
            raise self._failure(request, answer.status_code, answer.text, answer.headers) from None
        except openai.APIError as error:
            cause = self._key.blank_in_error(str(error.__cause__ or "") or str(error))
            raise _PassingError(f"the request failed: no answer from the server: {cause}") from None
        except (ValueError, RecursionError):
            raise RequestError("the request failed: the server's reply is not valid JSON") from None

    def _failure(
        self, request: Mapping[str, Any], status: int, body: str, headers: Mapping[str, str]
    ) -> Exception:
        said = shorten(" ".join(self._key.blank_in_error(body).split()), _LONGEST_ERROR)
        failure = failure_of(status, "" if said == "{}" else said)
        if isinstance(failure, KeyRefusedError):
            self._refusal = str(failure)
        if type(failure) is not RequestError:
            return failure
        if status in (408, 409, 429) or status >= 500:
            return _PassingError(str(failure), busy=status == 429, pause=_pause_asked_for(headers))
        if "response_format" in request and _NO_SCHEMAS.search(said):
            self._takes_schemas = False
            return _PassingError(str(failure), pause=0)
        if "max_tokens" in request and "max_completion_tokens" in said:  # OpenAI's reasoning models
            self._limit_name = "max_completion_tokens"
            return _PassingError(str(failure), pause=0)
        return failure


def as_chat(messages: Sequence[Message]) -> list[dict[str, str]]:
    """Tool results go as user text: the calls were plain text, and many templates need roles to alternate."""
    chat: list[dict[str, str]] = []
    for message in messages:
        role = message.role if message.role in ("system", "assistant") else "user"
        text = encodable(f"Tool result: {message.content}" if message.role == "tool" else message.content)
        if chat and chat[-1]["role"] == role:
            chat[-1]["content"] += f"\n\n{text}"
        else:
            chat.append({"role": role, "content": text})
    return chat


def _pause_asked_for(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    return None
