"""The logs that are JSON: verl's file logger, and the trainer_state.json of transformers and TRL."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

from rollout_core.text import encodable
from rollout_core.trainer_logs.points import ParsedBlock, Passage, PointCollector, printed_number
from rollout_core.values import as_step

_VERL_KEYS = (re.compile(rb'"step"\s*:'), re.compile(rb'"data"\s*:\s*\{'))


def has_verl_rows(head: bytes) -> bool:
    return all(key.search(head) for key in _VERL_KEYS)


def parse_verl_rows(block: bytes) -> ParsedBlock:
    """Lines of `{"step": 1, "data": {...}}`."""
    end = block.rfind(b"\n") + 1
    collector, damaged = PointCollector(), 0
    for line in filter(bytes.strip, block[:end].split(b"\n")):
        row = _object_in(line)
        step, data = as_step(row.get("step")), row.get("data")
        if step is None or not isinstance(data, dict):
            damaged += 1
        else:
            _add(collector, step, data)
    return ParsedBlock([Passage({}, collector.points())], end, damaged)


def parse_unfinished_row(line: bytes) -> ParsedBlock:
    return parse_verl_rows(line + b"\n")


def parse_trainer_state(document: bytes) -> ParsedBlock:
    history = _object_in(document).get("log_history")
    if not isinstance(history, list):
        return ParsedBlock([], 0, lost=True)
    collector, damaged = PointCollector(), 0
    for entry in history:
        if isinstance(entry, dict) and (step := as_step(entry.pop("step", None))) is not None:
            _add(collector, step, entry)
        else:
            damaged += 1
    return ParsedBlock([Passage({}, collector.points())], len(document), damaged)


def _object_in(text: bytes) -> dict[str, Any]:
    try:
        value = json.loads(text, parse_int=float)  # unlike orjson, it reads NaN
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _add(collector: PointCollector, step: int, data: Mapping[str, Any]) -> None:
    for key, value in data.items():
        collector.add(step, encodable(key), _number(value))


def _number(value: Any) -> float | None:
    if isinstance(value, float | bool):
        return float(value)
    if value is None:  # how orjson, which verl writes with, spells NaN and infinity
        return math.nan
    return printed_number(value) if isinstance(value, str) else None
