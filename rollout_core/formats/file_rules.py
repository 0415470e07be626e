"""What the formats say of files by their paths, so that a folder can be sorted out without reading it."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from rollout_core.containers.compression import open_unpacked, unpacked_name
from rollout_core.errors import ReadError
from rollout_core.formats.format import EpisodeFiles, SideFile
from rollout_core.formats.manifest import Manifest, built_in_manifest
from rollout_core.formats.plugins import Plugins, load_plugins
from rollout_core.storage import StoredPath, kept_for_remote_files
from rollout_core.values import digest

Rule = TypeVar("Rule", SideFile, EpisodeFiles)

_HEAD_BYTES = 4096
# Dumps are told by their content, since verl's may have any name. These are never dumps, and are not opened.
_OTHER_ENDINGS = tuple(
    """.bin .cfg .ckpt .distcp .docx .err .gguf .gif .html .ini .ipynb .jinja .jpeg .jpg .lock .log .md .model
    .mp4 .npy .npz .onnx .out .part .pdf .png .pptx .py .pyc .rst .safetensors .sh .so .svg .tmp .toml .wandb
    .whl .xlsx .yaml .yml .index.json config.json added_tokens.json special_tokens_map.json tokenizer.json
    trainer_state.json vocab.json""".split()  # noqa: SIM905
)
_ALL_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_NO_PARTICULAR_DIGIT = re.compile(r"\\\d|\{[\d,]+\}|0-9")


@functools.lru_cache(maxsize=2**12)
def is_never_a_dump(name: str) -> bool:
    return unpacked_name(name).lower().endswith(_OTHER_ENDINGS)


class PathRules(NamedTuple):
    """The rules that may hold for one file. Its path is matched without the ending that compression adds."""

    consults: Sequence[SideFile]
    ignores: Sequence[SideFile]
    episode_files: Sequence[EpisodeFiles]

    def consulted(self, path: str) -> list[str]:
        """The files that a reader of this one may look at, from its folder. They need not exist."""
        found = [_beside(rule, path) if rule.path else rule.beside for rule in self.consults]
        return list(filter(None, found))

    def reasons_to_ignore(self, file: StoredPath, stamp: str) -> Iterator[StoredPath | None]:
        """It is a side file if any of these exists, or is None."""
        for rule in self.ignores:
            if _holds(rule, file, stamp):
                yield file.beside(_beside(rule, file.path.as_posix())) if rule.beside else None

    def episode_rule(self, file: StoredPath, stamp: str) -> EpisodeFiles | None:
        return next((rule for rule in self.episode_files if _holds(rule, file, stamp)), None)


class FileRules:
    """Those of all installed formats."""

    def __init__(self, manifest: Manifest, plugins: Plugins) -> None:
        versions = [f"{format.name} {format.version}" for format in plugins.formats]
        # Differs whenever a file might be read otherwise, so that "not a dump" outlives no new reader.
        self.signature = digest(*manifest.versions, *versions, *plugins.stamps)
        self.hidden_folders = set(manifest.hidden_folders)
        self._manifest = manifest
        self._for_shape = functools.lru_cache(maxsize=2**12)(self._narrowed)

    def for_path(self, path: str) -> PathRules:
        """Thousands of paths differ only in their numbers, so they share one search through the rules."""
        return self._for_shape(path.encode("utf-8", "replace").translate(_ALL_ZEROS))

    def why_unread(self, path: str) -> str | None:
        return next((rule.cause for rule in self._manifest.unread if _pattern(rule.path).search(path)), None)

    def _narrowed(self, zeroed: bytes) -> PathRules:
        manifest, shape = self._manifest, unpacked_name(zeroed.decode())
        return PathRules(
            _possible(manifest.consults, shape),
            _possible(manifest.ignores, shape),
            _possible(manifest.episode_files, shape),
        )


def file_rules() -> FileRules:
    return _rules_with(load_plugins())


@functools.cache
def _rules_with(plugins: Plugins) -> FileRules:
    return FileRules(built_in_manifest(), plugins)


def _possible(rules: Sequence[Rule], shape: str) -> list[Rule]:
    return [rule for rule in rules if _pattern(rule.path).search(shape) or _names_a_digit(rule.path)]


@functools.cache
def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text)


@functools.cache
def _names_a_digit(pattern: str) -> bool:
    return any(map(str.isdigit, _NO_PARTICULAR_DIGIT.sub("", pattern)))


def _beside(rule: SideFile, path: str) -> str:
    match = _pattern(rule.path).search(unpacked_name(path))
    if match is None:
        return ""
    return _template(rule.beside).format("", *match.groups(""))


@functools.cache
def _template(beside: str) -> str:
    """For `str.format`, which is several times quicker than `Match.expand`."""
    return re.sub(r"\\(\d)", r"{\1}", beside.replace("{", "{{").replace("}", "}}"))


def _holds(rule: SideFile | EpisodeFiles, file: StoredPath, stamp: str) -> bool:
    if not _pattern(rule.path).search(unpacked_name(file.path.as_posix())):
        return False
    return rule.head is None or _begins_with(file, stamp, rule.head)


@functools.lru_cache(maxsize=2**16)
@kept_for_remote_files
def _begins_with(file: StoredPath, stamp: str, head: bytes) -> bool:
    """Every scan of a folder asks, so the answer is kept until the file has a new `stamp`."""
    try:
        with open_unpacked(file, _HEAD_BYTES) as stream:
            return re.search(head, stream.read(_HEAD_BYTES), re.DOTALL) is not None
    except (OSError, ReadError):
        return False
