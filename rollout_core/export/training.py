"""Episodes in the shapes that TRL and verl train on."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from rollout_core.analysis.readable import Readable, readable_episodes
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import NONE, Ints, positions_by_code
from rollout_core.dataproto import plain
from rollout_core.episode import Episode
from rollout_core.export.chats import chat_of, chat_type, first_chat, prompt_length
from rollout_core.export.writers import Sheet, as_string
from rollout_core.formats.dialects.chat import model_turns
from rollout_core.values import as_mapping, first_present

Row = dict[str, Any]

_NO_TEXT = "episodes left out because the dump lacks the model's text (for token ids, give --tokenizer)"


class TrainingData:
    """Of the episodes `ids`. `remarks` counts what was left out or changed, as the rows are taken."""

    def __init__(self, catalog: Catalog, ids: Ints, tokenizer: Any = None) -> None:
        self._catalog, self._ids, self._tokenizer = catalog, ids, tokenizer
        self.remarks: Counter[str] = Counter()

    def sft(self, *, typed: bool) -> Sheet:
        """`typed` says that the columns' types matter, which takes one more reading of the episodes."""
        return Sheet({"messages": self._chat_type(self._ids, typed)}, self._conversations())

    def pairs(self, *, typed: bool) -> Sheet:
        ids = self._best_and_worst()
        return Sheet(
            dict.fromkeys(("prompt", "chosen", "rejected"), self._chat_type(ids, typed)), self._pairs(ids)
        )

    def prompts(self) -> Sheet:
        problems = self._catalog.columns.problem[self._ids]
        self._remark("episodes left out because their problem is unknown", int((problems == NONE).sum()))
        codes, firsts = np.unique(problems, return_index=True)
        rows: list[Row] = []
        for episode, has_reply in self._read(self._ids[np.sort(firsts[codes != NONE])]):
            prompt = episode.messages[: prompt_length(episode) if has_reply else None]
            if any(message.content for message in prompt):
                self._remark("rows without their images", any(message.images for message in prompt))
                rows.append(self._prompt_row(episode, chat_of(prompt), len(rows)))
            else:
                self._remark("problems left out because the dump lacks the text of their prompt")
        is_plain = all(len(message) == 2 for row in rows for message in row["prompt"])
        columns = {"data_source": pa.string(), "prompt": chat_type(plain=is_plain)}
        return Sheet(
            columns | {name: _struct_type(rows, name) for name in ("reward_model", "extra_info")}, rows
        )

    def _conversations(self) -> Iterator[Row]:
        columns = self._catalog.columns
        self._remark("rows from episodes that failed", int((columns.success[self._ids] == 0).sum()))
        for episode, has_reply in self._read(self._ids):
            if has_reply:
                self._remark("rows from episodes that ended in an error", episode.error is not None)
                self._remark("rows without their images", _has_images(episode))
                yield {"messages": chat_of(episode.messages)}
            else:
                self._remark(_NO_TEXT)

    def _best_and_worst(self) -> Ints:
        """Two ids for each group: by success where all of it has one, then by reward, then by score."""
        columns, found = self._catalog.columns, []
        errored = columns.error[self._ids] == 1
        self._remark("episodes left out because they ended in an error", int(errored.sum()))
        ids = self._ids[~errored]
        for group, positions in positions_by_code(columns.group[ids]):
            members = ids[positions]
            if group == NONE:
                self._remark("episodes left out because their group is unknown", len(members))
                continue
            members = members[~np.isnan(columns.success[members]) | ~np.isnan(columns.reward[members])]
            measures = [values[members] for values in (columns.success, columns.reward, columns.score)]
            merits = list(
                zip(*(values.round(9) for values in measures if not np.isnan(values).any()), strict=True)
            )
            if len(positions) == 1:
                self._remark("groups left out because the list has only one episode of theirs")
            elif len(set(merits)) > 1:
                found += [members[merits.index(max(merits))], members[merits.index(min(merits))]]
            else:
                self._remark("groups left out because no episode of theirs did better than another")
        return np.array(found, dtype=np.int64)

    def _pairs(self, ids: Ints) -> Iterator[Row]:
        readables = self._read(ids)
        for (best, best_replies), (worst, worst_replies) in zip(readables, readables, strict=True):
            if not (best_replies and worst_replies):
                self._remark(_NO_TEXT, 2)
                continue
            shared = _shared_prompt(best, worst)
            chosen, rejected = chat_of(best.messages[shared:]), chat_of(worst.messages[shared:])
            if chosen == rejected:
                self._remark("groups left out because their best and worst episode have the same text")
                continue
            differing = shared < max(prompt_length(best), prompt_length(worst))
            self._remark("pairs whose prompts differ, so that `prompt` holds only what they share", differing)
            self._remark("rows without their images", _has_images(best) or _has_images(worst))
            yield {"prompt": chat_of(best.messages[:shared]), "chosen": chosen, "rejected": rejected}

    def _prompt_row(self, episode: Episode, prompt: list[Row], index: int) -> Row:
        fields = episode.fields
        grading = as_mapping(plain(fields.get("reward_model")))
        truth = grading.get("ground_truth", plain(first_present(fields, ("gts", "ground_truth"))))
        truth = episode.expected if truth is None else truth
        self._remark("rows with no ground_truth, which the dump does not hold", truth is None)
        self._remark(
            "rows with the run's name for data_source, which the dump does not hold; "
            "verl chooses its reward function by it",
            episode.env is None,
        )
        return {
            "data_source": episode.env or episode.run,
            "prompt": prompt,
            "reward_model": {"style": "rule", **grading, "ground_truth": truth},
            "extra_info": {
                **as_mapping(plain(fields.get("extra_info"))),
                "index": index,
                "problem": episode.problem,
            },
        }

    def _chat_type(self, ids: Ints, typed: bool) -> pa.DataType:
        messages = (
            message
            for readable in readable_episodes(self._catalog, ids, self._tokenizer)
            for message in readable.episode.messages
        )
        return chat_type(
            plain=typed and not any(message.tool_calls or message.reasoning for message in messages)
        )

    def _read(self, ids: Ints) -> Iterator[Readable]:
        for episode, has_reply in readable_episodes(self._catalog, ids, self._tokenizer):
            chat = first_chat(episode.messages)
            if len(chat) == len(episode.messages):
                yield Readable(episode, has_reply)
            else:
                self._remark("episodes with several chats, of which only the first is taken")
                yield Readable(replace(episode, messages=chat), has_reply and model_turns(chat) > 0)

    def _remark(self, words: str, count: int = 1) -> None:
        if count:
            self.remarks[words] += count


def _has_images(episode: Episode) -> bool:
    return any(message.images for message in episode.messages)


def _shared_prompt(one: Episode, other: Episode) -> int:
    longest = min(prompt_length(one), prompt_length(other))
    return next((at for at in range(longest) if one.messages[at] != other.messages[at]), longest)


def _struct_type(rows: list[Row], column: str) -> pa.DataType:
    """Values keep their own type. Those of a key whose type varies from row to row become JSON text."""
    cells: list[Row] = [row[column] for row in rows]
    types = {}
    for name in dict.fromkeys(name for cell in cells for name in cell):
        types[name] = _type_of([cell.get(name) for cell in cells])
        if types[name] == pa.string():
            for cell in cells:
                cell[name] = as_string(cell.get(name))
    return pa.struct(types or {"index": pa.int64()})


def _type_of(values: list[Any]) -> pa.DataType:
    try:
        found = pa.array(values).type
    except (pa.ArrowException, OverflowError):
        return pa.string()
    # Parquet cannot hold a mapping without keys.
    return pa.string() if found == pa.null() or "struct<>" in str(found) else found
