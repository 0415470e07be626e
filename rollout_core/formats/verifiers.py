"""The `results.jsonl` of a verifiers evaluation, with the `metadata.json` beside it."""

from collections.abc import Iterator

from rollout_core.containers.container import Row
from rollout_core.episode import Episode
from rollout_core.formats.dialects.chat import as_messages, as_text, model_turns
from rollout_core.formats.endings import error_in, expected_text, truncated_in
from rollout_core.formats.format import Format, SideFile
from rollout_core.formats.source import Source
from rollout_core.values import as_id, as_label, as_step, digest, numbers_in, without

_METADATA = "metadata.json"


def _is_verifiers(row: Row) -> bool:
    return "example_id" in row and "prompt" in row and "completion" in row


def _read(source: Source) -> Iterator[Episode]:
    notes = source.notes
    notes.meta = source.side_object(source.file.beside(_METADATA))
    notes.metrics = numbers_in({key: value for key, value in notes.meta.items() if key.startswith("avg_")})
    problems: dict[tuple[str | None, int | str], str] = {}
    for place, row in source.rows(lambda row: "prompt" in row or "completion" in row):
        prompt, completion = as_messages(row.get("prompt")), as_messages(row.get("completion"), "assistant")
        task = as_label(row.get("task"))
        env = task if task not in (None, "default") else as_label(notes.meta.get("env_id"))
        example = as_id(row.get("example_id"))
        # Example ids are row numbers, so the question and its answer must agree too. A changed system
        # prompt leaves the problem the same.
        asked = [message.content for message in prompt if message.role != "system"]
        problem = digest(env or "", str(example), as_text(row.get("answer")), *asked)
        yield Episode(
            step=as_step(row.get("step")),
            env=env,
            group=example,
            problem=problem if example is None else problems.setdefault((env, example), problem),
            success=notes.success(row),
            score=notes.number(row, "reward"),
            expected=expected_text(row.get("answer")),
            error=error_in(row),
            truncated=truncated_in(row),
            turns=model_turns(completion),
            messages=prompt + completion,
            fields=without(row, "prompt", "completion"),
            rows=(place,),
        )


FORMAT = Format(
    "verifiers",
    lambda source: source.mostly(_is_verifiers),
    _read,
    priority=40,
    score_field="reward",
    consults=(SideFile("", _METADATA),),
)
