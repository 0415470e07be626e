"""The shapes of an action: where in it the answer goes. Junk in the right shape gets as far as the grader."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

Answer = Sequence[str]  # one word or phrase, or the items of a list
JsonPath = tuple[str | int, ...]

NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_MOST_FORMS = 8
_MARKED = (r"<(?!think>)\w+>([^<>]*)</\w+>", r"\\boxed\{(.*)\}", r"\[([^\[\]]*)\]", f"({NUMBER.pattern})")


class TextForm(NamedTuple):
    before: str = ""
    after: str = ""
    pattern: str = ""  # its last match in an action holds the answer; by default, all between the two

    def fill(self, answer: Answer) -> str:
        return f"{self.before}{' '.join(answer)}{self.after}"

    def read(self, action: str) -> Answer:
        between = rf"\A{re.escape(self.before)}(.*){re.escape(self.after)}\Z"
        return [text.strip() for text in re.findall(self.pattern or between, action, re.DOTALL)[-1:]]


class JsonForm(NamedTuple):
    example: str  # an action that holds a JSON object
    path: JsonPath
    varies: bool  # the known actions differ here

    def fill(self, answer: Answer) -> str:
        before, whole, after = _around_object(self.example)
        holder = value_at(whole, self.path[:-1])
        old = holder[self.path[-1]]
        if isinstance(old, list):
            holder[self.path[-1]] = [_like(old[0] if old else "", item) for item in answer]
        else:
            holder[self.path[-1]] = _like(old, " ".join(answer))
        return before + json.dumps(whole) + after

    def read(self, action: str) -> Answer:
        return as_answer(value_at(_around_object(action)[1], self.path))


Form = TextForm | JsonForm


def forms_of(actions: Sequence[str], prompt: str) -> list[Form]:
    """The likeliest first: those of known last actions, then those that the prompt asks for."""
    objects = [action for action in actions if _around_object(action)[1]]
    shown = _json_forms(objects) if 2 * len(objects) > len(actions) else _text_forms(actions)
    forms = list(dict.fromkeys([*shown, *_forms_asked_for(prompt)]))[: _MOST_FORMS - 1]
    by_filling: dict[str, Form] = {}
    for form in (*forms, TextForm()):
        by_filling.setdefault(form.fill(["x"]), form)
    return list(by_filling.values())


def leaves(value: Any, path: JsonPath = ()) -> Iterator[JsonPath]:
    """The paths to each text, number, and list of those."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for position, item in enumerate(value):
            yield from leaves(item, (*path, position))
    elif value is not None:
        yield path


def value_at(value: Any, path: JsonPath) -> Any:
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value


def as_answer(value: Any) -> Answer:
    return [] if value is None else list(map(str, value if isinstance(value, list) else [value]))


def _json_forms(actions: Sequence[str]) -> list[Form]:
    objects = [_around_object(action)[1] for action in actions]
    example, fullest = max(zip(actions, objects, strict=True), key=lambda pair: len(list(leaves(pair[1]))))

    def variety(path: JsonPath) -> int:
        return len({repr(value) for each in objects if (value := value_at(each, path)) is not None})

    def promise(path: JsonPath) -> tuple[bool, bool, bool]:
        return "answer" in str(path[-1]).lower(), variety(path) > 1, "answer" in path

    paths = [path for path in leaves(fullest) if variety(path) > 1 or value_at(fullest, path) is not True]
    return [JsonForm(example, path, variety(path) > 1) for path in sorted(paths, key=promise, reverse=True)]


def _text_forms(actions: Sequence[str]) -> list[Form]:
    if not actions:
        return []
    marked: list[Form] = []
    for pattern in _MARKED:
        found = [(action, hits[-1]) for action in actions if (hits := list(re.finditer(pattern, action)))]
        if 2 * len(found) > len(actions):
            action, hit = found[0]
            marked.append(TextForm(action[: hit.start(1)], action[hit.end(1) :], pattern))
    if len(set(actions)) == 1:
        return marked
    # What all share, up to the edge of a word.
    before = re.sub(r"\w+\Z", "", _shared_start(actions))
    after = re.sub(r"\A\w+", "", _shared_start([x[len(before) :][::-1] for x in actions])[::-1])
    tagged = [form for form in marked if isinstance(form, TextForm) and form.pattern in _MARKED[:2]]
    return [*tagged, TextForm(before, after), *marked]


def _shared_start(texts: Sequence[str]) -> str:
    columns = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    return "".join(letters[0] for letters in columns)


def _forms_asked_for(prompt: str) -> Iterator[Form]:
    thought = "<think>I see.</think>" if "<think>" in prompt else ""
    for tag in list(dict.fromkeys(re.findall(r"</(?!think>)(\w+)>", prompt)))[-2:]:
        yield TextForm(f"{thought}<{tag}>", f"</{tag}>")
    if "\\boxed" in prompt:
        yield TextForm(thought + "\\boxed{", "}")
    for label in dict.fromkeys(re.findall(r"####|(?:final )?answer:", prompt, re.IGNORECASE)):
        yield TextForm(f"{thought}{label} ")
    if re.search(r"\[[\w ]{1,20}\]", prompt):
        yield TextForm(thought + "[", "]")
    if key := re.search(r'\{\s*"(\w+)"\s*:', prompt):
        yield JsonForm(json.dumps({key[1]: 0}), (key[1],), varies=False)


def _around_object(action: str) -> tuple[str, Any, str]:
    start, end = action.find("{"), action.rfind("}") + 1
    with suppress(ValueError, RecursionError):
        if start >= 0:
            return action[:start], json.loads(action[start:end]), action[end:]
    return action, None, ""


def _like(old: Any, text: str) -> Any:
    """A number where there was one, if the text is one."""
    if isinstance(old, bool) and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if isinstance(old, int | float):
        for kind in (int, float):
            with suppress(ValueError):
                return kind(text)
    return text
