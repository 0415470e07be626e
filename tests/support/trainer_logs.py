"""Logs in the shapes that trainers write. `rows` is a list of (step, {key: value})."""

import json
import struct

import google_crc32c

PREFIX = "\x1b[36m(TaskRunner pid=7)\x1b[0m "
_ROW = json.dumps({"input": "1 + 1?", "output": "2", "score": 1.0}) + "\n"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_dumps(results, folders):
    """`folders` names folders or files, with spaces between them."""
    for folder in folders.split():
        write(results / (folder if folder.endswith(".jsonl") else f"{folder}/1.jsonl"), _ROW)


def append(path, content):
    with path.open("ab") as file:
        file.write(content if isinstance(content, bytes) else content.encode())


def entropy_rows(steps, start=1.0, key="actor/entropy"):
    return [(step, {key: start - step / 128}) for step in steps]


def verl_console(rows, **settings):
    lines = [f"              {name!r}: {value!r}," for name, value in sorted(settings.items())]
    for step, values in rows:
        lines.append("Loading weights...")
        lines.append(" - ".join([f"step:{step}", *(f"{key}:{value}" for key, value in values.items())]))
    return "".join(f"{PREFIX}{line}\n" for line in lines)


def slime_console(rollouts, per_rollout):
    lines = []
    for rollout in rollouts:
        lines.append(f"rollout.py:9 - perf {rollout}: {{'rollout/response_len/mean': {100 + rollout}.0}}")
        lines.append(f"data.py:9 - rollout {rollout}: {{'rollout/raw_reward': {rollout / 8}}}")
        for step in range(rollout * per_rollout, (rollout + 1) * per_rollout):
            values = {"train/entropy_loss": 1 - step / 128, "train/grad_norm": 0.5, "train/step": step}
            lines.append(f"model.py:9 - step {step}: {values}")
    return "".join(f"(MegatronTrainRayActor pid=9) [2026-01-02 03:04:05] {line}\n" for line in lines)


def verl_file(rows):
    return "".join(json.dumps({"step": step, "data": values}) + "\n" for step, values in rows)


def trainer_state(rows):
    return json.dumps({"log_history": [{**values, "step": step} for step, values in rows]}, indent=2)


def events(rows, form="simple"):
    """Encoded by hand, so that the reader's schema is checked against a second account of the format."""
    records = [record(_field(3, b"brain.Event:2"))]
    for step, values in rows:
        for key, value in values.items():
            summary = _field(1, _field(1, key.encode()) + _value(value, form))
            records.append(
                record(b"\x09" + struct.pack("<d", 1.7e9) + b"\x10" + _varint(step) + _field(5, summary))
            )
    return b"".join(records)


def record(data):
    length = struct.pack("<Q", len(data))
    return length + _checksum(length) + data + _checksum(data)


def _value(value, form):
    if isinstance(value, str):
        return _field(8, b"\x08\x07" + _field(8, value.encode()))
    return {
        "simple": b"\x15" + struct.pack("<f", value),
        "float_val": _field(8, b"\x08\x01" + _field(5, struct.pack("<f", value))),
        "double_val": _field(8, b"\x08\x02" + _field(6, struct.pack("<d", value))),
        "tensor_content": _field(8, b"\x08\x01" + _field(4, struct.pack("<f", value))),
    }[form]


def _field(number, data):
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _checksum(data):
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
