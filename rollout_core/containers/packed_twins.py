"""Finding a file that a dump names after its folder was compressed file by file, as by `gzip -r`."""

from rollout_core.storage import StoredPath

_ENDINGS = ("", ".gz", ".zst", ".xz", ".bz2")


def plain_or_packed(file: StoredPath) -> StoredPath | None:
    """None where it is not there in any form, or only as a link."""
    forms = (StoredPath(file.store, file.path.parent / (file.name + ending)) for ending in _ENDINGS)
    return next((form for form in forms if form.is_file()), None)
