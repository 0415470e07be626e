"""A file's index entry: its info, and one row of scalars for each episode, as the file says them."""

from dataclasses import asdict
from typing import NamedTuple

import orjson
import pyarrow as pa

from rollout_core.formats.dialects.chat import response_length
from rollout_core.garbage import collector_paused
from rollout_core.index import cache
from rollout_core.index.discovery import DumpFile
from rollout_core.index.dump_info import DumpInfo, DumpSurvey

KIND = "scalars"
SCHEMA = pa.schema(
    {
        "step": pa.int64(),
        "env": pa.string(),
        "group": pa.string(),
        "problem": pa.string(),
        "success": pa.int8(),
        "reward": pa.float64(),
        "score": pa.float64(),
        "turns": pa.int64(),
        "length": pa.int64(),
        "rows": pa.list_(pa.field("element", pa.int64())),
        "fields": pa.string(),  # a JSON object
    }
)


class Entry(NamedTuple):
    file: DumpFile
    info: DumpInfo
    table: pa.Table | None = None  # None where it has no episodes

    @classmethod
    def from_bytes(cls, found: DumpFile, data: bytes) -> "Entry":
        file = cache.open_entry(data)
        # Group by group, since reading the whole at once needs more than twice the memory.
        groups = [file.read_row_group(group, use_threads=False) for group in range(file.num_row_groups)]
        return cls(
            found, DumpInfo.from_json(cache.header_of(file)), pa.concat_tables(groups) if groups else None
        )


def index_file(found: DumpFile) -> bytes:
    """Read a file, and save its entry to the cache if that can be done."""
    writer, survey = cache.EntryWriter(SCHEMA), DumpSurvey(found, detailed=False)
    with collector_paused():
        for episode, fields in survey:
            writer.add(
                {
                    "step": episode.step,
                    "env": episode.env,
                    "group": None if episode.group is None else str(episode.group),
                    "problem": episode.problem,
                    "success": None if episode.success is None else int(episode.success),
                    "reward": episode.reward,
                    "score": episode.score,
                    "turns": episode.turns,
                    "length": response_length(episode.messages),
                    "rows": episode.rows,
                    "fields": orjson.dumps(fields).decode(),
                }
            )
        info = survey.info
        del survey
    data = (cache.EntryWriter(SCHEMA) if info.failure else writer).finish(found, asdict(info))
    # The cause may lie outside the file, as with a network fault or a lack of memory.
    if info.failure != "unreadable":
        cache.save(found, KIND, data)
    return data
