"""The labels, notes and scans' answers on the episodes that are shown."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rollout_core.annotations import labels, scans
from rollout_core.annotations.store import AnnotationStoreError
from rollout_core.transcript import remarks
from rollout_core.transcript.markup import element
from rollout_core.ui import notices
from rollout_core.ui.episodes import keys
from rollout_core.ui.episodes.address import link
from rollout_core.ui.server import may_write


class Remarks(NamedTuple):
    """As HTML."""

    on_whole: str
    on_messages: dict[int, str]
    cited: set[int]


def remarks_on(key: str, messages: int) -> Remarks:
    """A remark on a message beyond the last stands with those on the whole."""
    found: dict[int, list[str]] = defaultdict(list)
    cited: set[int] = set()
    try:
        for label in labels.labels_on([key]):
            removal = keys.action("✕", ["remove", label.name, label.message], "ep-tool-link", "Remove")
            number = label.message or 0
            found[number if number <= messages else 0].append(
                remarks.label_html(label, removal * may_write())
            )
        for scan in scans.current_scans().values():
            if answer := scans.answer_to(scan, key):
                found[0].append(remarks.answer_html(scan, answer, _message_link))
                cited.update(answer.messages)
                for number in answer.messages:
                    found[number].append(remarks.citation_html(scan))
    except AnnotationStoreError as fault:
        notices.error(f"{fault}.")
    blocks = {number: element("ep-remarks", *parts) for number, parts in found.items()}
    return Remarks(blocks.pop(0, ""), blocks, cited)


def note_tool(number: int) -> str:
    return keys.action("✎", ["note", number], "ep-tool-link", "Write a note on this message") * may_write()


def chips_on(episode_keys: Sequence[str]) -> dict[str, str]:
    """By key: every label, and what scans found. A scan's no would only crowd the list."""
    chips: dict[str, list[str]] = defaultdict(list)
    try:
        for label in labels.labels_on(episode_keys):
            chips[label.key].append(remarks.label_chip(label))
        for scan in scans.current_scans().values():
            for key, answer in scans.answers_to(scan, episode_keys).items():
                if answer.value is not None and (answer.value or scan.value_kind != "flag"):
                    chips[key].append(remarks.answer_chip(scan, answer))
    except AnnotationStoreError:
        return {}  # the open episode says why
    return {key: "".join(dict.fromkeys(parts)) for key, parts in chips.items()}


def _message_link(number: int) -> str:
    return link(f"{number:,}", {"message": str(number)})
