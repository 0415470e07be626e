"""Coverage-guided fuzzing of the JSON readers. Not part of CI; needs `pip install atheris`.

python -m tests.fuzz.fuzz_json --seed FOLDER
python -m tests.fuzz.fuzz_json FOLDER -max_total_time=600 -timeout=10 -rss_limit_mb=2000
"""

import json
import random
import sys
import tempfile
from pathlib import Path

import atheris
import orjson

with atheris.instrument_imports(include=["rollout_core.containers", "rollout_core.formats"]):
    from rollout_core.formats.reading import DumpReader
    from rollout_core.formats.registry import built_in_formats
    from rollout_core.values import scalar_fields

    built_in_formats()
from rollout_core.dump import episode_record
from rollout_core.errors import ReadError

ODD_VALUES = [
    None,
    True,
    -1,
    0.5,
    1e300,
    10**30,
    "",
    "1",
    "\ud800",
    "assistant",
    "a_0_1",
    [],
    [[]],
    [None],
    {},
    [{}],
]
KEYS = """role content tool_calls function name type text images url uid step score acc success
metadata info task instruction a/success group_id turns opening axes error done
answer messages prompt response input output""".split()  # noqa: SIM905


def check(path: Path, data: bytes) -> None:
    path.write_bytes(data)
    try:
        reading = DumpReader(path)
        for episode in reading.episodes():
            orjson.dumps([episode.step, episode.env, str(episode.group), scalar_fields(episode.fields)])
            json.dumps(episode_record(episode), allow_nan=False, ensure_ascii=False).encode()
        json.dumps(reading.notes.faults)
    except ReadError as error:
        str(error).encode()


def mutate(data: bytes, most: int, seed: int) -> bytes:
    """Half the time, change a value and keep the JSON valid: most changes of bytes stop at the parser."""
    chance = random.Random(seed)
    try:
        rows = [json.loads(line) for line in data.splitlines()] if chance.random() < 0.5 else []
    except (ValueError, RecursionError):
        rows = []
    containers = [rows]
    for container in containers:
        values = container.values() if isinstance(container, dict) else container
        containers += [value for value in values if isinstance(value, list | dict) and value]
    if not rows:
        return atheris.Mutate(data, most)
    target = chance.choice(containers)
    keys = chance.choice([list(target), KEYS]) if isinstance(target, dict) else range(len(target))
    target[chance.choice(keys)] = json.loads(
        json.dumps(chance.choice(chance.choice([ODD_VALUES] * 3 + [containers])))
    )
    return "".join(json.dumps(row) + "\n" for row in rows).encode()[:most]


def write_seeds(folder: Path) -> None:
    from tests.containers.test_json_rows import SAVED_AS
    from tests.support.dumps import sample_dumps

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        sample_dumps(Path(scratch))
        for path in [
            *Path(scratch).rglob("*.json*"),
            Path(__file__).parents[1] / "formats" / "probe_v1.jsonl",
        ]:
            text = path.read_text()
            (folder / path.name).write_text(json.dumps(json.loads(text)) if path.suffix == ".json" else text)
    for name, content in SAVED_AS.items():
        (folder / name).write_bytes(content)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--seed"]:
        write_seeds(Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            atheris.Setup(
                sys.argv, lambda data: check(Path(scratch) / "a.jsonl", data), custom_mutator=mutate
            )
            atheris.Fuzz()
