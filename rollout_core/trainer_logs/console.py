"""Standard output saved to a file, where the metrics of verl or slime lie among everything else.

verl prints `step:1 - actor/entropy:0.5 - ...`, and slime `step 1: {'train/entropy_loss': 0.5, ...}`.
Every pattern that runs over a whole block begins with a literal, which `re` finds quickly.
"""

import heapq
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rollout_core.trainer_logs.points import (
    LoggedPoints,
    ParsedBlock,
    Passage,
    PointCollector,
    joined,
    printed_number,
)

_VERL_STEP = re.compile(rb"step:(\d{1,15}) - ")
_SLIME_METRICS = re.compile(rb": \{'[\w-]+/")
_SLIME_COUNTER = re.compile(rb"(?:step|rollout|perf|eval|passrate|multi_turn) (\d{1,15})\Z")
_SLIME_PAIR = re.compile(r"'([\w-]+/[^']*)': ((?:[\w.]+\([^()]*\))|[^,{}\[\]()']+)(?=[,}])")
_SETTING_ENDS = (re.compile(rb"_name': (?:'([^'\n]*)'|None)"), re.compile(rb"_dir': (?:'([^'\n]*)'|None)"))
_SETTING_NAME = re.compile(rb"'(experiment_name|project_name|rollout_data_dir|validation_data_dir)'")
_TRAINER_SIGNS = (b"TaskRunner", b"main_task", b"RolloutManager", b"/verl/", b"verl.trainer", b"/slime/")
_RAY_SIGNS = (b"Ray instance", b"Ray cluster", b"Ray runtime")

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
# A model's printed answer may also hold "step:1 - ", but hardly a key such as actor/entropy.
_VERL_KEY = re.compile(r"(?:^| - )[^\s:/]+/")
_LOOK_BACK = 32  # bytes


class _MetricLine(NamedTuple):
    offset: int
    step: int
    text: str  # what follows the step
    is_verls: bool


class _Setting(NamedTuple):
    offset: int
    name: str
    value: str | None


def has_trainer_signs(head: bytes) -> bool:
    """Whether the start of a file is what a trainer prints long before its first step."""
    return any(sign in head for sign in _TRAINER_SIGNS + _RAY_SIGNS)


def has_metrics(sample: bytes) -> bool:
    return any(_verl_lines(sample)) or any(_slime_lines(sample))


def parse_console(block: bytes) -> ParsedBlock:
    end = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1
    return ParsedBlock(_passages(block[:end]), end)


def parse_unfinished_line(line: bytes) -> ParsedBlock:
    """Its last value may lack digits, and so is left out unless a bracket closes it."""
    if not line.rstrip().endswith(b")") and _VERL_STEP.search(line):
        line = line.rpartition(b" - ")[0]
        return ParsedBlock(_passages(line), len(line), damaged=1)
    return ParsedBlock(_passages(line), len(line))


def _passages(block: bytes) -> list[Passage]:
    passages = []
    settings: dict[str, str | None] = {}
    lines: list[_MetricLine] = []
    found: list[Iterator[_MetricLine | _Setting]] = [_verl_lines(block), _slime_lines(block)]
    found += [_settings(block, pattern) for pattern in _SETTING_ENDS]
    for item in heapq.merge(*found, key=lambda item: item.offset):
        if isinstance(item, _MetricLine):
            lines.append(item)
            continue
        if lines:
            passages.append(Passage(settings, _points(lines)))
            settings, lines = {}, []
        settings[item.name] = item.value
    return [*passages, Passage(settings, _points(lines))]


def _points(lines: Sequence[_MetricLine]) -> LoggedPoints:
    slimes = PointCollector()
    for line in lines:
        for key, text in () if line.is_verls else _SLIME_PAIR.findall(line.text):
            slimes.add(line.step, key, printed_number(text))
    verls = [line for line in lines if line.is_verls]
    if not verls:
        return slimes.points()
    from rollout_core.trainer_logs.verl_lines import verl_points  # Arrow's functions are slow to import

    return joined(
        [verl_points([line.step for line in verls], [line.text for line in verls]), slimes.points()]
    )


def _settings(block: bytes, ending: re.Pattern[bytes]) -> Iterator[_Setting]:
    """verl prints its configuration on starting."""
    for match in ending.finditer(block):
        start = block.rfind(b"'", max(match.start() - _LOOK_BACK, 0), match.start())
        if start >= 0 and (name := _SETTING_NAME.match(block, start)):
            yield _Setting(start, name[1].decode(), match[1].decode(errors="replace") if match[1] else None)


def _verl_lines(block: bytes) -> Iterator[_MetricLine]:
    position = 0
    while match := _VERL_STEP.search(block, position):
        position = match.end()
        if block.endswith((b"_", b"/"), 0, match.start()):  # a key, such as training/global_step
            continue
        line, position = _rest_of_line(block, position)
        if _VERL_KEY.search(line):
            yield _MetricLine(match.start(), int(match[1]), line, is_verls=True)


def _slime_lines(block: bytes) -> Iterator[_MetricLine]:
    for match in _SLIME_METRICS.finditer(block):
        if counter := _SLIME_COUNTER.search(block[max(match.start() - _LOOK_BACK, 0) : match.start()]):
            line, _ = _rest_of_line(block, match.start())
            yield _MetricLine(match.start(), int(counter[1]), line, is_verls=False)


def _rest_of_line(block: bytes, start: int) -> tuple[str, int]:
    """Without colours, and where it ends. Ray begins what another process says with `(Name pid=1)`."""
    end = len(block)
    for mark in (b"\n", b"\r", b"pid="):
        if (found := block.find(mark, start, end)) >= 0:
            end = found
    line = block[start:end].decode(errors="replace")
    return (_COLOUR.sub("", line) if "\x1b" in line else line), end
