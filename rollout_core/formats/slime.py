"""The `rollout_data/<N>.pt` files of slime, and of miles, which grew out of it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message, TokenValues
from rollout_core.formats.dialects.calls import joined
from rollout_core.formats.dialects.chat import as_images, as_messages, as_text, model_turns, problem_of
from rollout_core.formats.dialects.templated import split_after_chat, split_templated
from rollout_core.formats.endings import error_in, expected_text
from rollout_core.formats.format import Format, SideFile
from rollout_core.formats.notes import ReaderNotes
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source
from rollout_core.formats.token_lists import as_ids, as_vector, lined_up
from rollout_core.formats.user_metrics import env_among, success_among
from rollout_core.values import as_id, as_label, as_list, as_mapping, as_number, as_step, is_chat, without

_REWARD_KEYS = ("score", "reward", "total_reward", "total", "acc")
_ENV_KEYS = ("data_source", "source_name", "env")
_PER_TOKEN = ("rollout_log_probs", "teacher_log_probs", "opd_reverse_kl")
_BULKY = (
    *("tokens", "loss_mask", "multimodal_inputs", "multimodal_train_inputs", "rollout_routed_experts"),
    *("rollout_top_p_token_ids", "rollout_top_p_token_offsets", "rollout_indexer_topk"),
)
_KEYED_BY = ("index", "group_index", "prompt", "response", "label", "reward")
_ENOUGH_TO_MATCH = 40  # characters

_Piece = tuple[int, Row]
_Exchange = tuple[list[Message], list[Message]]  # the prompt, and what follows it


def _is_episode(row: Row) -> bool:
    return "prompt" in row and "response" in row


def _claims(source: Source) -> bool:
    header = source.sample[0] if source.sample else {}
    return (
        "rollout_id" in header
        and isinstance(samples := header.get("samples"), list)
        and (not samples or _is_episode(dict(as_mapping(samples[0]))))
    )


def _read(source: Source) -> Iterator[Episode]:
    step = as_step(source.header.get("rollout_id"))
    source.notes.placement = _placement(source, step)
    chats = _moved_chats(source)
    for pieces in _episodes(source):
        episode = _episode(pieces, chats, source.notes)
        first = pieces[0][1]
        episode.step = step
        # The lists of tokens are most of a sample, and it is told apart without them.
        episode.key = source.hasher.key(source.header.get("rollout_id"), *map(first.get, _KEYED_BY))
        episode.tokens = _tokens(pieces[-1][1]) if source.detailed else None
        yield episode


def _placement(source: Source, step: int | None) -> Placement | None:
    """The user's template, such as data_{rollout_id}.pt, is filled in with 7, or for evaluation eval_7."""
    folder, stem = source.path.parent.name, source.name.removesuffix(".pt")
    number = r"\d{1,15}" if stem.removeprefix("eval_").isdecimal() or step is None else step
    named = re.fullmatch(rf"(.*?)(eval_)?(?<![\d.])({number})", stem)
    if not named or stem == source.name:
        return None
    name = named[1].rstrip("_-")
    return Placement(int(folder == "rollout_data"), name, "eval" if named[2] else "train", int(named[3]))


def _moved_chats(source: Source) -> dict[int | str | None, Any]:
    """miles moves each sample's messages to a file of their own."""
    file = source.file.beside(f"../trajectory/{source.name.removesuffix('.pt')}.jsonl")
    rows = source.side_rows(file, source.notes.faults) if source.path.parent.name == "rollout_data" else ()
    return {as_id(row.get("sample_index")): row for row in rows}


def _episodes(source: Source) -> list[list[_Piece]]:
    """Samples with one `rollout_id` of their own are pieces of one episode."""
    episodes: dict[object, list[_Piece]] = {}
    previous, stretch = None, 0
    for place, row in source.rows(_is_episode, keyed=False):
        rollout, group = as_id(row.get("rollout_id")), as_id(row.get("group_index"))
        # Evaluation sets are joined, and each counts from 0, so there only neighbours belong together.
        stretch += group is None and rollout != previous
        previous = rollout
        episodes.setdefault(place if rollout is None else (rollout, group, stretch), []).append((place, row))
    return list(episodes.values())


def _episode(pieces: Sequence[_Piece], chats: Mapping[int | str | None, Any], notes: ReaderNotes) -> Episode:
    rows = [row for _, row in pieces]
    first, last = rows[0], rows[-1]
    exchanges = list(map(_exchange, rows))
    asked = exchanges[0][0]
    if len(rows) == 1:
        exchanges = [_fuller(exchanges[0], first, chats)]
    metadata = as_mapping(last.get("metadata"))
    env = env_among(metadata, _ENV_KEYS)
    graded = next((row for row in reversed(rows) if row.get("reward") is not None), last)
    fields = without(last, "prompt", "response", *_BULKY, *_PER_TOKEN)
    fields |= {"reward": graded.get("reward"), "metadata": without(metadata, "messages")}
    if len(rows) > 1:
        fields["pieces"] = len(rows)
        notes.remark("Samples that share a rollout_id are one episode, whose reward is that of the last.")
    statuses = [as_text(row.get("status")).lower() for row in rows]
    failure = next((status for status in statuses if status in ("aborted", "failed")), None)
    return Episode(
        env=env,
        group=as_id(first.get("group_index")),
        problem=problem_of(env, asked),
        expected=expected_text(first.get("label")),
        success=success_among(notes, fields, "reward", "metadata"),
        score=_score(graded, notes),
        error=failure and (error_in(metadata) or f"status: {failure}"),
        truncated={"truncated": True, "completed": False}.get(statuses[-1]),
        turns=sum(_turns(row, replied) for row, (_, replied) in zip(rows, exchanges, strict=True)),
        messages=joined(prompt + replied for prompt, replied in exchanges),
        fields=fields,
        rows=[place for place, _ in pieces],
    )


def _exchange(row: Row) -> _Exchange:
    prompt, response = row["prompt"], as_text(row["response"])
    if is_chat(prompt):
        asked, replied = as_messages(prompt), split_after_chat(response)
    else:
        asked, replied = split_templated(as_text(prompt), response)
    return _with_images(asked, row), replied


def _with_images(asked: list[Message], row: Row) -> list[Message]:
    images = as_images(as_mapping(row.get("multimodal_inputs")).get("images"))
    if not (images and asked) or any(message.images for message in asked):
        return asked
    return [*asked[:-1], asked[-1]._replace(images=images)]


def _fuller(exchange: _Exchange, row: Row, chats: Mapping[int | str | None, Any]) -> _Exchange:
    """The chat that an agent kept, unless the response is another text: a data set may bring messages too."""
    chat, response = as_messages(_whole_chat(row, chats)), as_text(row["response"])
    turns = [at for at, message in enumerate(chat) if message.role == "assistant"][model_turns(exchange[0]) :]
    if not any(not response or chat[at].content.strip()[:_ENOUGH_TO_MATCH] in response for at in turns):
        return exchange
    return _with_images(chat[: turns[0]], row) or exchange[0], chat[turns[0] :]


def _whole_chat(row: Row, chats: Mapping[int | str | None, Any]) -> Any:
    moved = chats.get(as_id(row.get("index")), {})
    # Each evaluation set counts its samples from 0, so an index alone may name another's.
    if moved and as_text(moved.get("prompt", row["prompt"])) == as_text(row["prompt"]):
        return as_list(moved.get("messages"))
    return as_list(as_mapping(row.get("metadata")).get("messages"))


def _turns(row: Row, replied: Sequence[Message]) -> int:
    """A tool's text may stand in the response with no header, and then only the loss mask shows the turns."""
    written = model_turns(replied)
    mask = as_vector(row.get("loss_mask")) if written == 1 else ()
    return max(written, sum(flag == 1 for flag, _ in groupby(mask)))


def _score(row: Row, notes: ReaderNotes) -> float | None:
    reward = row.get("reward")
    if not isinstance(reward, dict):
        return notes.number(row, "reward")
    numeric = [
        key for key, value in reward.items() if not isinstance(value, str) and as_number(value) is not None
    ]
    key = next((key for key in _REWARD_KEYS if key in reward), numeric[0] if len(numeric) == 1 else None)
    if key is None:
        notes.remark(
            "The reward has several parts and names no total, so it is unknown. The parts are fields."
        )
        return None
    notes.remark(
        f"The file does not say which part of the reward was trained on: reward.{as_label(key)} is used. "
        "The others are fields."
    )
    return notes.number(reward, key)


def _tokens(row: Row) -> TokenValues | None:
    ids, response_length = as_ids(row.get("tokens")), as_step(row.get("response_length"))
    if not ids or response_length is None or not 0 <= response_length <= len(ids):
        return None
    prompt_length = len(ids) - response_length
    values = lined_up({name: row.get(name) for name in (*_PER_TOKEN, "loss_mask")}, prompt_length, len(ids))
    mask = values.get("loss_mask")
    return TokenValues(values, ids, None, prompt_length, list(map(bool, mask)) if mask else None)


FORMAT = Format(
    "slime",
    _claims,
    _read,
    version=2,
    prepare=lambda source: source.use_items("samples"),
    score_field="reward",
    consults=(SideFile(r"/rollout_data/([^/]+)\.pt$", r"../trajectory/\1.jsonl"),),
    ignores=(
        SideFile(r"/trajectory/([^/]+)\.jsonl$", r"../rollout_data/\1.pt"),
        SideFile(r"/dashboard_columns/rollout_[^/]+\.parquet$"),
        SideFile(r"/(train_data|policy_loss_debug)/[^/]+\.pt$", "../rollout_data"),
    ),
)
