"""A real S3 server on 127.0.0.1, which counts what it is asked for and can be made to fail."""

import logging
import os
import socket
import threading
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import parse_qs

SECRET = "dummy-secret-never-shown"
KEY_ID = "DUMMYKEYNEVERSHOWN"


class Request(NamedTuple):
    kind: str  # "list", "probe" (a listing of one key), "head" or "get"
    path: str
    sent: int  # bytes of an object


def environment(endpoint):
    """Dummy credentials and an explicit endpoint, with every other place to look switched off."""
    inherited = [
        name for name in os.environ if name.startswith(("AWS_", "FSSPEC_")) or "proxy" in name.lower()
    ]
    return dict.fromkeys(inherited) | {
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "BOTO_CONFIG": os.devnull,
        "AWS_MAX_ATTEMPTS": "1",
    }


class ObjectStore:
    def __init__(self):
        import boto3
        from moto.server import create_backend_app
        from werkzeug.serving import make_server

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.requests = []
        self.fault = lambda kind, path, span: None  # may give "drop", or the code of a refusal
        self._moto = create_backend_app("s3")
        self.server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.endpoint = f"http://127.0.0.1:{self.server.port}"
        self.client = boto3.client(
            "s3", "us-east-1", endpoint_url=self.endpoint, aws_access_key_id="a", aws_secret_access_key="b"
        )

    def put(self, url, content):
        bucket, _, key = url.removeprefix("s3://").partition("/")
        self.client.create_bucket(Bucket=bucket)
        self.client.put_object(Bucket=bucket, Key=key, Body=content)

    def upload(self, folder, url):
        for path in folder.rglob("*"):
            if path.is_file():
                self.put(f"{url}/{path.relative_to(folder)}", path.read_bytes())
        self.requests.clear()
        return url

    def count(self, kind):
        return sum(request.kind == kind for request in self.requests)

    def sent(self):
        return sum(request.sent for request in self.requests)

    def _answer(self, environ, respond):
        query, path = parse_qs(environ["QUERY_STRING"]), environ["PATH_INFO"]
        kind = environ["REQUEST_METHOD"].lower()
        if "list-type" in query:
            kind = "probe" if query.get("max-keys") == ["1"] else "list"
        first, last = environ.get("HTTP_RANGE", "bytes=0-0").removeprefix("bytes=").split("-")
        fault = self.fault(kind, path, range(int(first), int(last) + 1))
        if fault not in (None, "drop"):
            body = f"<Error><Code>{fault}</Code><Message>No, {KEY_ID}</Message></Error>".encode()
            respond("403 Forbidden", [("Content-Length", str(len(body)))])
            yield b"" if kind == "head" else body
            return
        body = b"".join(self._moto(environ, respond))
        self.requests.append(Request(kind, path, len(body) if kind == "get" else 0))
        yield body[: len(body) // 2] if fault else body
        if fault:
            environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)


@contextmanager
def object_store(patch):
    for name, value in environment("http://127.0.0.1:1").items():
        patch.delenv(name) if value is None else patch.setenv(name, value)
    store = ObjectStore()
    patch.setenv("AWS_ENDPOINT_URL", store.endpoint)
    thread = threading.Thread(target=store.server.serve_forever, daemon=True)
    thread.start()
    try:
        yield store
    finally:
        store.server.shutdown()
        store.server.server_close()
        thread.join()
