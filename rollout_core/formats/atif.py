"""An ATIF trajectory with the files that it names. Away from a Harbor trial, nothing grades it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from rollout_core.containers.container import Row
from rollout_core.containers.packed_twins import plain_or_packed
from rollout_core.episode import Episode, Fault, Image, Message
from rollout_core.formats.dialects.atif_steps import Step, image_paths, step_messages, step_tokens
from rollout_core.formats.dialects.chat import as_images, as_text, model_turns, opening, problem_of
from rollout_core.formats.format import Format, SideFile
from rollout_core.formats.source import Source
from rollout_core.storage import StoredPath
from rollout_core.text import one_line, shorten
from rollout_core.values import as_list, as_mapping, without

_MOST_IMAGE_BYTES = 2**27  # for one episode
CONTINUATIONS = [f"trajectory.cont-{number}.json" for number in range(1, 4)]  # those watched for changes


def file_within(folder: StoredPath, relative: str) -> StoredPath | None:
    """A file that a dump names, if it lies beneath this folder and no link leads there."""
    path, found = PurePosixPath(relative), folder
    if path.is_absolute() or ".." in path.parts:
        return None
    for part in path.parts[:-1]:
        found = StoredPath(found.store, found.path / part)
        try:
            if found.status().kind != "folder":
                return None
        except (OSError, ValueError):
            return None
    return plain_or_packed(StoredPath(found.store, found.path / path.name)) if path.name else None


@dataclass
class Trajectory:
    """The steps of one episode, gathered from its files."""

    source: Source
    steps: list[Step] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    totals: Row = field(default_factory=dict)
    _images: dict[StoredPath, tuple[Image, ...]] = field(default_factory=dict)

    def add_file(self, file: StoredPath, written: Row | None = None) -> None:
        """Add a file, which may have been read already, and those that continue it."""
        seen, folder = {file}, file.beside(".")
        while written := written or self._read(file):
            self._add_steps(written, folder, is_continuation=len(seen) > 1)
            if not (name := as_text(written.get("continued_trajectory_ref"))):
                return
            following = file_within(folder, name)
            if following is None or following in seen:
                self._report(file, f"its continuation, {one_line(shorten(name, 80))}, is missing")
                return
            file, written = following, None
            seen.add(file)

    def _read(self, file: StoredPath) -> Row:
        faults: list[Fault] = []
        written = self.source.side_object(file, faults)
        for fault in faults:
            self._report(file, fault.cause.removeprefix(f"{file.name}: "))
        return written

    def _report(self, file: StoredPath, cause: str) -> None:
        self.source.notes.faults.append(Fault(f"{one_line('/'.join(file.path.parts[-3:]))}: {cause}"))

    def _add_steps(self, written: Row, folder: StoredPath, *, is_continuation: bool) -> None:
        self.totals = dict(as_mapping(written.get("final_metrics")))
        for step in filter(None, map(as_mapping, as_list(written.get("steps")))):
            if step.get("is_copied_context") and (is_continuation or step.get("source") == "agent"):
                continue
            images = {path: image for path in image_paths(step) for image in self._image(folder, path)}
            self.steps.append(step)
            self.messages += step_messages(step, images)

    def _image(self, folder: StoredPath, path: str) -> tuple[Image, ...]:
        if path.startswith("data:"):
            return as_images(path)
        if not self.source.detailed or (file := file_within(folder, path)) is None:
            return ()
        if file not in self._images:
            room = _MOST_IMAGE_BYTES - sum(
                len(image.data) for held in self._images.values() for image in held
            )
            try:
                self._images[file] = (Image(file.head(room)),) if file.status().size <= room else ()
            except OSError:
                return ()
        return self._images[file]


def _is_episode(row: Row) -> bool:
    return as_text(row.get("schema_version")).startswith("ATIF-v") and "steps" in row


def _read(source: Source) -> Iterator[Episode]:
    for place, row in source.rows(_is_episode):
        trajectory = Trajectory(source)
        trajectory.add_file(source.file_at(place), row)
        asked = [message._replace(images=()) for message in opening(trajectory.messages)]
        yield Episode(
            problem=problem_of(None, asked),
            turns=model_turns(trajectory.messages),
            messages=trajectory.messages,
            tokens=step_tokens(trajectory.steps) if source.detailed else None,
            fields=without(row, "steps", "subagent_trajectories") | {"final_metrics": trajectory.totals},
            rows=(place,),
        )


FORMAT = Format(
    "atif",
    lambda source: source.mostly(_is_episode),
    _read,
    priority=60,
    consults=tuple(SideFile(r"/trajectory\.json$", name) for name in CONTINUATIONS),
    ignores=(SideFile(r"/trajectory\.(cont|summarization)-[^/]+\.json$", "trajectory.json"),),
)
