"""What the formats say of files by their paths, so that a folder can be sorted out without reading it."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from rollout_core.containers.compression import open_unpacked, unpacked_name
from rollout_core.errors import ReadError
from rollout_core.formats.format import EpisodeFiles, Format, SideFile
from rollout_core.formats.registry import formats_signature, installed_formats
from rollout_core.storage import StoredPath, kept_for_remote_files

_HEAD_BYTES = 4096
# Dumps are told by their content, since verl's may have any name. These are never dumps, and are not opened.
_OTHER_ENDINGS = tuple(
    """.bin .cfg .ckpt .distcp .docx .err .gguf .gif .html .ini .ipynb .jinja .jpeg .jpg .lock .log .md .model
    .mp4 .npy .npz .onnx .out .part .pdf .png .pptx .py .pyc .rst .safetensors .sh .so .svg .tmp .toml .wandb
    .whl .xlsx .yaml .yml .index.json config.json added_tokens.json special_tokens_map.json tokenizer.json
    trainer_state.json vocab.json""".split()  # noqa: SIM905
)


def is_never_a_dump(name: str) -> bool:
    return unpacked_name(name).lower().endswith(_OTHER_ENDINGS)


class _Rule(NamedTuple):
    path: re.Pattern[str]
    beside: str
    head: bytes | None


class FileRules:
    """Those of all installed formats. A path is matched without the ending that compression adds."""

    def __init__(self, formats: tuple[Format, ...]) -> None:
        self.signature = formats_signature()
        self.hidden_folders = {name for format in formats for name in format.hidden_folders}
        self._consulted = [_compiled(side) for format in formats for side in format.consults]
        self._ignored = [_compiled(side) for format in formats for side in format.ignores]
        self._episode_files = [
            (re.compile(rule.path), rule) for format in formats for rule in format.episode_files
        ]

    def consulted(self, file: StoredPath) -> Iterator[StoredPath]:
        """The files that a reader of this one may look at. They need not exist."""
        return (beside for beside in _matching(self._consulted, file) if beside)

    def reasons_to_ignore(self, file: StoredPath, stamp: str) -> Iterator[StoredPath | None]:
        """It is a side file if any of these exists, or is None."""
        return _matching(self._ignored, file, stamp)

    def episode_rule(self, file: StoredPath, stamp: str) -> EpisodeFiles | None:
        path = unpacked_name(file.path.as_posix())
        for pattern, rule in self._episode_files:
            if pattern.search(path) and (rule.head is None or _begins_with(file, stamp, rule.head)):
                return rule
        return None


def file_rules() -> FileRules:
    return _rules_of(installed_formats())


_rules_of = functools.cache(FileRules)


def _compiled(side: SideFile) -> _Rule:
    return _Rule(re.compile(side.path), side.beside, side.head)


def _matching(rules: list[_Rule], file: StoredPath, stamp: str = "") -> Iterator[StoredPath | None]:
    path = unpacked_name(file.path.as_posix())
    for rule in rules:
        if (match := rule.path.search(path)) and (rule.head is None or _begins_with(file, stamp, rule.head)):
            yield file.beside(match.expand(rule.beside)) if rule.beside else None


@functools.lru_cache(maxsize=2**16)
@kept_for_remote_files
def _begins_with(file: StoredPath, stamp: str, head: bytes) -> bool:
    """Every scan of a folder asks, so the answer is kept until the file has a new `stamp`."""
    try:
        with open_unpacked(file, _HEAD_BYTES) as stream:
            return re.search(head, stream.read(_HEAD_BYTES), re.DOTALL) is not None
    except (OSError, ReadError):
        return False
