"""A table that was logged to Weights & Biases: `columns` has the names, and `data` the rows as arrays."""

import re
from collections.abc import Callable, Iterator
from itertools import count

from rollout_core.containers.container import Row
from rollout_core.episode import Episode
from rollout_core.formats import general_json, trl
from rollout_core.formats.dialects.chat import as_text, model_turns, problem_of
from rollout_core.formats.dialects.stripped_chat import split_chat
from rollout_core.formats.format import Format, SideFile
from rollout_core.formats.keys import row_key
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source, item_of
from rollout_core.formats.unrecognised import refusal
from rollout_core.values import as_list, as_step, digest, first_present

# A key with slashes, such as val/generations, makes folders.
_LOGGED = re.compile(
    r"(?P<run>.*?)(?P<folders>(?:/files)?/media/table(?P<section>(?:/[^/]+)*))?"
    r"/(?P<key>[^/]+)_(?P<counter>\d+)_(?P<hash>[0-9a-f]{8,})\.table\.json"
)
_NO_STEP = "These W&B tables have no step column, and the number in their names need not be a step."
_A_SELECTION = "verl logs only a few validation episodes to W&B, so these are not its validation figures."


def _claims(source: Source) -> bool:
    if len(source.sample) != 1 or source.container.kind != "json":
        return False
    names, rows = as_list(source.sample[0].get("columns")), source.sample[0].get("data")
    return bool(names) and isinstance(rows, list) and all(isinstance(row, list) for row in rows[:1])


def _prepare(source: Source) -> None:
    source.use_items("data", names=[as_text(name) for name in source.sample[0]["columns"]])
    _reader_of(source)


def _reader_of(source: Source) -> Callable[[Source], Iterator[Episode]]:
    """The columns are the choice of whoever logged the table."""
    if source.mostly(trl.is_trl):
        return trl.read
    if source.mostly(_is_verls):
        return _read_verls
    if general_json.FORMAT.claims(source):
        return general_json.FORMAT.read
    raise refusal(source)


def _read(source: Source) -> Iterator[Episode]:
    yield from _reader_of(source)(source)
    source.notes.placement = source.notes.copy_id = None
    if not (logged := _LOGGED.fullmatch(source.path.with_name(source.name).as_posix())):
        return
    name, first = f"{logged['section'] or ''}/{logged['key']}".lstrip("/"), source.sample[0]
    has_step = as_step(first_present(first, general_json.STEP_KEYS)) is not None
    # A table may be logged twice, or again and again as it grows. Either way it begins with the same row.
    source.notes.copy_id = digest(logged["run"], name, row_key(dict(first)) if has_step else logged["hash"])
    if not has_step:
        name += f"_{logged['counter']}"
        source.notes.remark(_NO_STEP)
    source.notes.placement = Placement(levels=(logged["folders"] or "").count("/"), name=name)


def _is_verls(row: Row) -> bool:
    return "step" in row and "input_1" in row and "output_1" in row


def _read_verls(source: Source) -> Iterator[Episode]:
    """A row is a step, with the columns input_1, output_1, score_1, input_2 and so on."""
    source.notes.remark(_A_SELECTION)
    for place, row in source.rows(_is_verls):
        for position in count(1):
            if (prompt := row.get(f"input_{position}")) is None:
                break
            asked, replied = split_chat(as_text(prompt), as_text(row.get(f"output_{position}")))
            yield Episode(
                step=as_step(row["step"]),
                problem=problem_of(None, asked),
                score=source.notes.number({"score": row.get(f"score_{position}")}, "score"),
                turns=model_turns(replied),
                messages=asked + replied,
                rows=item_of(place, position),
            )


FORMAT = Format(
    "wandb-table",
    _claims,
    _read,
    version=2,
    prepare=_prepare,
    guesses_turns=True,
    ignores=(SideFile(r"/wandb-(summary|metadata)\.json$"),),
)
