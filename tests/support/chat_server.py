"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import select
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STYLES = ("apart", "inline", "closed")
REFUSED = 401, {"error": {"message": "Incorrect API key provided", "code": "invalid_api_key"}}
BUSY = 429, {"error": {"message": "Rate limit reached"}}


class Hang:
    """An answer that never comes. `waiting` counts the requests held, and `left` the clients that hung up."""

    def __init__(self):
        self.waiting, self.left = threading.Semaphore(0), threading.Semaphore(0)


def completion(text, finish_reason="stop", usage=None, **message):
    """`usage` is (prompt tokens, completion tokens); other keywords go into the message."""
    choice = {"index": 0, "message": {"role": "assistant", "content": text, **message}}
    counted = usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return 200, {"choices": [choice | {"finish_reason": finish_reason}], "usage": counted}


def reasoned(text, style, reasoning="Let me think."):
    """A reasoning model's reply, in one of the three `STYLES` in which servers return it."""
    if style == "apart":
        return completion(text, reasoning_content=reasoning)
    return completion(f"{'<think>' * (style == 'inline')}\n{reasoning}\n</think>\n\n{text}")


def overflow(prompt_tokens, context_tokens):
    """As llama.cpp answers."""
    error = {"code": 400, "message": "the request exceeds the available context size, try increasing it"}
    counts = {"n_prompt_tokens": prompt_tokens, "n_ctx": context_tokens}
    return 400, {"error": error | {"type": "exceed_context_size_error"} | counts}


def babble(rng):
    """Something that is no use as an answer: prose, half an object, nothing, or no completion at all."""
    return rng.choice(
        [
            completion("Well, that depends on what you mean. " * 20),
            completion('{"reason": "it was', "length"),
            completion(None, "length"),
            (200, {"choices": []}),
            (200, b"<html>Welcome</html>"),
        ]
    )


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def chat_server(answer):
    """`answer(body, headers)` gives a status and a JSON value or bytes, or a `Hang`. Yields the endpoint."""
    closing = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = self.rfile.read(int(self.headers["Content-Length"]))
            if len(sent) < int(self.headers["Content-Length"]):
                return
            given = (
                answer(json.loads(sent), self.headers) if self.path == "/v1/chat/completions" else (404, {})
            )
            if isinstance(given, Hang):
                self.hold(given)
            else:
                self.reply(*given)

        def hold(self, hang):
            hang.waiting.release()
            while not closing.is_set():
                if select.select([self.connection], [], [], 0.05)[0]:
                    hang.left.release()
                    return

        def reply(self, status, value):
            data = value if isinstance(value, bytes) else json.dumps(value).encode()
            with suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(data)))
                self.send_header("retry-after-ms", "1")
                self.end_headers()
                self.wfile.write(data)

        def log_message(self, *args):
            pass

    with _Listener(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            closing.set()
            server.shutdown()
