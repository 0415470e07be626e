"""Settings that are secrets, such as the API key that a harness saves beside each episode."""

import functools
import re
from collections.abc import Mapping
from typing import Any

from rollout_core.dataproto import Opaque

HIDDEN = "(hidden)"

# Not a bare "token", "key" or "secret", which are as often a word of the response or the answer to a game.
_SECRET = (
    r"api[_ -]?(?:keys?|secret)|(?:secret|access|private|subscription|license)[_ -]?key(?:[_-]?id)?"
    r"|(?:client|app|jwt|webhook|aws)[_-]?secret|password|passwd|passphrase|authorization|credentials?"
    r"|(?:access|auth|api|bearer|refresh|session|security|hf|hub|huggingface|git|github|gitlab|gh|wandb)"
    r"[_ -]?token|(?:openai|anthropic|wandb|azure|gemini)[_-]key"
)
_SECRET_NAME = re.compile(rf"(?:{_SECRET})$", re.IGNORECASE)
_ADDRESS_NAME = re.compile(r"(?:url|uri|base|endpoint|proxy|host)s?$", re.IGNORECASE)
_IN_ADDRESS = re.compile(r"(?<=://)[^/@\s]{1,500}(?=@)|(?<=[?&]key=)[^&\s]+|(?<=api[_-]key=)[^&\s]+")
_IN_JSON = re.compile(rf"""((?:{_SECRET})["']\s*:\s*)(["'])(?:(?!\2)[^\\]|\\.)+\2""", re.IGNORECASE)
_DEEPEST = 40
_LONGEST_NAME = 200
_HOLDERS = (dict, list, tuple)


def without_secrets(mapping: Mapping[Any, Any]) -> dict[Any, Any]:
    """The mapping itself where it holds none, and otherwise a copy."""
    cleaned: dict[Any, Any] = _cleaned(mapping, _DEEPEST, {})
    return cleaned


def may_hide(name: object) -> bool:
    """Whether text under this name may be changed. So may any text that begins with a brace."""
    return type(name) is str and _kind_of(name[-_LONGEST_NAME:]) is not None


def shown(name: object, value: Any) -> Any:
    """A value as it may be shown under this name. What a mapping or list holds is not looked at."""
    kind = _kind_of(name[-_LONGEST_NAME:]) if type(name) is str else None
    if kind == "secret" and isinstance(value, (str, bytes, *_HOLDERS)) and value:
        return HIDDEN
    if type(value) is not str:
        return value
    if kind == "address":
        return _IN_ADDRESS.sub(HIDDEN, value)
    return _IN_JSON.sub(rf"\1\2{HIDDEN}\2", value) if value.startswith("{") else value


@functools.lru_cache(maxsize=4096)
def _kind_of(name: str) -> str | None:
    name = name.strip()
    return "secret" if _SECRET_NAME.search(name) else "address" if _ADDRESS_NAME.search(name) else None


def _cleaned(holder: Any, depth: int, done: dict[int, Any]) -> Any:
    """`done` makes a pickle's shared values cost their size once, and cuts its cycles."""
    if id(holder) in done:
        return done[id(holder)]
    is_list = isinstance(holder, list | tuple)
    if not depth or (is_list and not (holder and isinstance(holder[0], _HOLDERS))):
        return holder
    done[id(holder)], changes = holder, {}
    for name, value in enumerate(holder) if is_list else holder.items():
        if type(value) is str or isinstance(value, (bytes, *_HOLDERS)):
            new = shown(name, value)
            if new is value and isinstance(value, _HOLDERS):
                new = _cleaned(value, depth - 1, done)
            if new is not value:
                changes[name] = new
        elif type(value) is Opaque and isinstance(value.state, _HOLDERS):  # a pickled object of settings
            state = _cleaned(value.state, depth - 1, done)
            if state is not value.state:
                changes[name] = Opaque(value.name, value.args, state)
    if changes and is_list:
        done[id(holder)] = [changes.get(position, item) for position, item in enumerate(holder)]
    elif changes:
        done[id(holder)] = {**holder, **changes}
    return done[id(holder)]
