"""The user's API key, which is sent to the server and never shown or saved."""

import json
import os
import re

from rollout_core.errors import UsageError

KEY_VARIABLE = "OPENAI_API_KEY"
_SHORTEST_SECRET = 8  # characters; a shorter key is a dummy, and may be a word of an answer


class ApiKey:
    def __init__(self) -> None:
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            # The HTTP library would refuse it too, and quote it in a form that could not be blanked out.
            raise UsageError(f"{KEY_VARIABLE} holds characters that cannot be sent in a header")

    def to_send(self) -> str:
        return self._key or "none"  # local servers want no key, but the client insists on one

    def blank_in_answer(self, text: str) -> str:
        if len(self._key) < _SHORTEST_SECRET:
            return text
        in_json = json.dumps(self._key)[1:-1]
        for spelling in (self._key, in_json, in_json.replace("/", "\\/")):
            text = text.replace(spelling, "[key]")
        return text

    def blank_in_error(self, text: str) -> str:
        """Servers quote a key that they reject. A short one is blanked only where it stands as a word."""
        if not self._key or len(self._key) >= _SHORTEST_SECRET:
            return self.blank_in_answer(text)
        return re.sub(rf"(?<!\w){re.escape(self._key)}(?!\w)", "[key]", text)
