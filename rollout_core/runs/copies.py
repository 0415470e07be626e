"""The dumps that repeat others, and whose episodes must count once.

Equal content is never enough, since two evaluations may agree: the name or the format must say so too.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rollout_core.containers.compression import unpacked_name
from rollout_core.index.blocks import KEY_BYTES, unpack_records
from rollout_core.index.entry import Entry
from rollout_core.runs.layout import SHARD_NAME
from rollout_core.runs.unused import UnusedFile

_BACKUP_ENDING = re.compile(r"(\.(bak|backup|old|orig)|~)$", re.IGNORECASE)
_COPY_MARK = re.compile(
    r"( ?\((?:\d+|copy)\)| \d+|(?: - |[ _-])copy(?: ?\d+)?)(?=(\.\w+)+$)|copy of (?=[^/]+$)", re.IGNORECASE
)
_SHARD_MARK = re.compile(rf"[_.-]{SHARD_NAME}(?=[^/]*$)", re.IGNORECASE)
_CONVERSIONS = ("jsonl", "ndjson", "json", "parquet", "arrow", "feather", "csv", "tsv")  # the first counts
_TELLING_LENGTH = 30  # characters; two models may well agree on a shorter reply
_LINES_ENDING = re.compile(r"\.jsonl$")
_PICKLE_ENDING = ".pkl"


def find_copies(entries: Sequence[Entry]) -> dict[str, UnusedFile]:
    """By name."""
    with_episodes = {entry.file.name: entry for entry in entries if entry.info.episodes}
    originals = dict(_copies_by_name(with_episodes))
    for find in (_conversions, _merged_shards):
        originals |= dict(find({name: e for name, e in with_episodes.items() if name not in originals}))
    originals |= _copies_by_id([e for name, e in with_episodes.items() if name not in originals])
    copies = {name: _backup(with_episodes[name], original) for name, original in originals.items()}
    for find_exports in (_exports, _sft_exports):
        copies |= find_exports([entry for name, entry in with_episodes.items() if name not in copies])
    return copies


def _backup(entry: Entry, original: str) -> UnusedFile:
    cause = f"a copy of {original}, whose episodes count once"
    return UnusedFile(entry.file.name, "backup", cause, True, entry.file)


def _copies_by_name(entries: Mapping[str, Entry]) -> Iterator[tuple[str, str]]:
    by_content = {unpacked_name(name): entries[name] for name in sorted(entries, key=len, reverse=True)}
    for name, entry in entries.items():
        info = entry.info
        plain, *others = _possible_originals(name, info.traits.backs_up or _PICKLE_ENDING)
        unpacked, (backed_up, duplicated, pickled) = by_content[plain], map(by_content.get, others)
        if unpacked is not entry and unpacked.info.episodes >= info.episodes:
            yield name, unpacked.file.name
        elif backed_up and backed_up is not unpacked:
            yield name, backed_up.file.name
        elif duplicated and duplicated is not unpacked and _keys(duplicated) == _keys(entry):
            yield name, duplicated.file.name
        elif pickled and pickled is not unpacked and _is_lesser_copy(entry, pickled):
            yield name, pickled.file.name


@functools.lru_cache(2**16)
def _possible_originals(name: str, fuller_ending: str) -> tuple[str, str, str, str]:
    plain = unpacked_name(name)
    pickled = _LINES_ENDING.sub(fuller_ending, plain)
    return plain, _BACKUP_ENDING.sub("", plain), _COPY_MARK.sub("", plain), pickled


def _is_lesser_copy(lines: Entry, pickled: Entry) -> bool:
    return bool(lines.info.traits.backs_up) or lines.info.episodes == pickled.info.episodes


def _keys(entry: Entry) -> bytes:
    return b"".join([block.keys for block in entry.blocks])


def _conversions(entries: Mapping[str, Entry]) -> Iterator[tuple[str, str]]:
    """Such as 20.csv beside 20.jsonl, with the same scores. Their keys differ, as their bytes do."""
    by_stem: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for name, entry in entries.items():
        stem, _, ending = unpacked_name(name).rpartition(".")
        if ending in _CONVERSIONS and not entry.info.copied:
            by_stem[stem].append((_CONVERSIONS.index(ending), name))
    for forms in (forms for forms in by_stem.values() if len(forms) > 1):
        (_, original), *others = sorted(forms)
        yield from ((name, original) for _, name in others if _agree(entries[name], entries[original]))


def _agree(first: Entry, second: Entry) -> bool:
    if first.info.episodes != second.info.episodes:
        return False
    scores, others = (np.sort(unpack_records(entry.blocks)["score"]) for entry in (first, second))
    return np.allclose(scores, others, equal_nan=True)


def _merged_shards(entries: Mapping[str, Entry]) -> Iterator[tuple[str, str]]:
    """Such as 20_rank0.jsonl, beside a 20.jsonl that has all of its episodes."""
    for name, entry in entries.items():
        merged = entries.get(_without_shard(name), entry)
        if merged is not entry:
            own, all_keys = (np.frombuffer(_keys(each), f"V{KEY_BYTES}") for each in (entry, merged))
            if np.isin(own, all_keys).all():
                yield name, merged.file.name


@functools.lru_cache(2**16)
def _without_shard(name: str) -> str:
    return _SHARD_MARK.sub("", name)


def _copies_by_id(entries: Sequence[Entry]) -> dict[str, str]:
    """Of the dumps that their format calls one, the fullest counts."""
    kept: dict[str, str] = {}
    originals = {}
    for entry in sorted((e for e in entries if e.info.copy_id), key=lambda entry: -entry.info.episodes):
        name = entry.file.name
        if (original := kept.setdefault(entry.info.copy_id or "", name)) != name:
            originals[name] = original
    return originals


def _exports(entries: Sequence[Entry]) -> dict[str, UnusedFile]:
    """Our own exports count only where what they were made from is not here, whole or as a fuller export."""
    counted = [entry for entry in entries if not entry.info.copied]
    copies = {}
    for export in sorted((e for e in entries if e.info.copied), key=lambda entry: -entry.info.episodes):
        holders = [_holder_of(dump, key, counted) for dump, key in export.info.copied.items()]
        if not any(holders):
            counted.append(export)
            continue
        cause = f"an export of {next(filter(None, holders))}, whose episodes count once"
        if not all(holders):
            cause += ". It also holds episodes of dumps that are not here; open it by itself to see those"
        copies[export.file.name] = UnusedFile(export.file.name, "backup", cause, all(holders), export.file)
    return copies


def _sft_exports(entries: Sequence[Entry]) -> dict[str, UnusedFile]:
    """Such an export has no mark. It is a file of nothing but chats, whose replies other dumps here have."""
    bare = [entry for entry in entries if _is_bare(entry)]
    others = [entry for entry in entries if not _is_bare(entry)] if bare else []
    copies = {}
    for export in bare:
        records = unpack_records(export.blocks)
        replies, telling = records["reply"], records["length"] >= _TELLING_LENGTH
        found, holder = np.zeros(len(replies), bool), None
        for other in others if telling.any() else ():
            here = np.isin(replies, unpack_records(other.blocks)["reply"])
            found |= here
            holder = holder or (other.file.name if here[telling].any() else None)
            if found.all():
                break
        if 2 * len(np.unique(replies[telling & found])) > len(np.unique(replies[telling])):
            cause = f"it holds only chats, and repeats those of {holder}, as an sft export does"
            if not found.all():
                cause += (
                    f". Of its chats, {(~found).sum():,} are in no dump here; open it by itself to see those"
                )
            copies[export.file.name] = UnusedFile(
                export.file.name, "backup", cause, bool(found.all()), export.file
            )
    return copies


def _is_bare(entry: Entry) -> bool:
    return not (entry.info.fields or entry.info.scores or entry.file.members or entry.info.traits.has_tensors)


def _holder_of(dump: str, key: str | None, entries: Sequence[Entry]) -> str | None:
    """The dump here that an export knew as `dump`, and that held `key`. The first exports had no keys."""
    if key is None:
        names = (name for entry in entries for name in (entry.file.name, *entry.info.copied))
        return next((name for name in names if _one_ends_the_other(name, dump)), None)
    wanted = bytes.fromhex(key)
    for entry in sorted(entries, key=lambda entry: not _one_ends_the_other(entry.file.name, dump)):
        if any(wanted in bytes(block.keys) for block in entry.blocks):
            return entry.file.name
    return None


def _one_ends_the_other(first: str, second: str) -> bool:
    return f"/{first}".endswith(f"/{second}") or f"/{second}".endswith(f"/{first}")
