"""The token that a server asks for. It is on no command line, where others could see it."""

import functools
import hmac
import os
import secrets

VARIABLE = "ROLLOUT_LENS_TOKEN"


class Login:
    def __init__(self, token: str, *, is_made_up: bool) -> None:
        self.token = token
        self.is_made_up = is_made_up  # by us, so that the user knows it only if we print it
        # Browsers send a cookie to every port of a host, so it must not give the token away.
        self.cookie = hmac.new(_as_bytes(token), b"cookie", "sha256").hexdigest()
        self._tickets: set[str] = set()

    def ticket(self) -> str:
        """Stands for the token once. It suits opening a browser, whose command line others can read."""
        self._tickets.add(ticket := secrets.token_urlsafe(24))
        return ticket

    def accepts_token(self, given: str) -> bool:
        if given in self._tickets:
            self._tickets.discard(given)
            return True
        return hmac.compare_digest(_as_bytes(given), _as_bytes(self.token))

    def accepts_cookie(self, given: str) -> bool:
        return hmac.compare_digest(_as_bytes(given), _as_bytes(self.cookie))


def login_for(*, asked: bool) -> Login | None:
    """This process's. The environment's token holds whether or not one was `asked` for."""
    given = os.environ.get(VARIABLE, "").strip()
    return _login(given) if given or asked else None


@functools.cache
def _login(given: str) -> Login:
    return Login(given or secrets.token_urlsafe(24), is_made_up=not given)


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
