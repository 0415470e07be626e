"""A list of episodes into a file, the same from the page and from the command line."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from rollout_core.analysis.readable import readable_episodes
from rollout_core.annotations.columns import AnnotationColumns
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Ints
from rollout_core.dump import COLUMNS, annotation_cell, episode_record
from rollout_core.export.training import TrainingData
from rollout_core.export.writers import WRITERS, Sheet
from rollout_core.text import count_of

SHAPES = ("episodes", "sft", "pairs", "prompts")
_HELD_OUT = ("val", "test")
_RUNS_NAMED = 3
_CALL = pa.struct({"name": pa.string(), "arguments": pa.string()})
_MESSAGE = pa.struct(
    {
        "role": pa.string(),
        "content": pa.string(),
        "tool_calls": pa.list_(_CALL),
        "reasoning": pa.string(),
        "images": pa.int64(),
    }
)
_TYPES = (
    dict.fromkeys(COLUMNS, pa.string())
    | dict.fromkeys(("index", "step", "turns", "length"), pa.int64())
    | dict.fromkeys(("reward", "score"), pa.float64())
    | dict.fromkeys(("success", "truncated"), pa.bool_())
    | {"messages": pa.list_(_MESSAGE), "turn_rewards": pa.list_(pa.float64())}
)
_ANNOTATION_TYPES = {"flag": pa.int64(), "number": pa.float64(), "text": pa.string()}


def export(
    catalog: Catalog, ids: Ints, file: BinaryIO, *, shape: str, file_format: str, tokenizer: Any = None
) -> list[str]:
    """Write the episodes `ids` in that order. Returns remarks on what was left out or changed."""
    data, typed = TrainingData(catalog, ids, tokenizer), file_format == "parquet"
    match shape:
        case "sft":
            sheet = data.sft(typed=typed)
        case "pairs":
            sheet = data.pairs(typed=typed)
        case "prompts":
            sheet = data.prompts()
        case _:
            sheet = _whole_episodes(catalog, ids, tokenizer)
    rows = iter(sheet.rows)
    first = list(islice(rows, 1))
    WRITERS[file_format](sheet._replace(rows=chain(first, rows)), file)
    remarks = [f"{words}: {count:,}" for words, count in data.remarks.items()]
    return remarks + ["no row is left to write"] * bool(len(ids) and not first)


def leak_warning(catalog: Catalog, ids: Ints, shape: str) -> str | None:
    """Says so if held-out episodes would go into training data."""
    sizes = np.bincount(catalog.columns.checkpoint[ids], minlength=len(catalog.checkpoints))
    held_out = [
        (checkpoint.run, int(size))
        for checkpoint, size in zip(catalog.checkpoints, sizes, strict=True)
        if size and catalog.run_info[checkpoint.run].split in _HELD_OUT
    ]
    if shape == "episodes" or not held_out:
        return None
    runs = list(dict.fromkeys(run for run, _ in held_out))
    named = ", ".join(runs[:_RUNS_NAMED]) + ", …" * (len(runs) > _RUNS_NAMED)
    return (
        f"this training data takes {count_of(sum(size for _, size in held_out), 'episode')} from validation "
        f"or test runs ({named}), whose scores will mean little once it is trained on"
    )


def _whole_episodes(catalog: Catalog, ids: Ints, tokenizer: Any) -> Sheet:
    provider = AnnotationColumns()
    kinds = {name: kind for name, kind in provider.kinds().items() if name in catalog.column_kinds}
    values = {name: provider.values(name) for name in kinds}

    def rows() -> Iterator[dict[str, Any]]:
        for episode, _ in readable_episodes(catalog, ids, tokenizer):
            given = {name: annotation_cell(values[name].get(episode.key), kinds[name]) for name in kinds}
            yield episode_record(episode) | given

    return Sheet(_TYPES | {name: _ANNOTATION_TYPES[kind] for name, kind in kinds.items()}, rows())
