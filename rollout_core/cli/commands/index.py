import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, redirect_stdout

from rollout_core.cli.dump_options import PATH_HELP, progress_bar, warn_all
from rollout_core.cli.output import warn
from rollout_core.errors import LensError, ReadError
from rollout_core.index import cache, workers
from rollout_core.index.discovery import DumpFile, roots_of
from rollout_core.index.library import Library
from rollout_core.index.texts import text_entry, text_kind
from rollout_core.launch.dump_flags import add_formats_option, add_symlinks_option
from rollout_core.paths import cache_folder
from rollout_core.runs.plan import Choices, make_plan, require_dumps
from rollout_core.storage import cause_of
from rollout_core.text import count_of


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    parser.add_argument("--text", action="store_true", help="also prepare the text, for a quick first search")
    parser.add_argument(
        "--ray", metavar="ADDRESS", help="read on this Ray cluster: HOST:PORT, auto, or local to start one"
    )
    add_formats_option(parser)
    add_symlinks_option(parser)


def run(args: Namespace) -> int:
    roots = roots_of([args.path])
    with _workers(args.ray) as map_files:
        library = Library(roots, follow_symlinks=args.follow_symlinks, map_files=map_files)
        with progress_bar("Indexing") as progress:
            library.refresh(progress)
        plan = make_plan(library.contents(), Choices())
        require_dumps(plan, args.path)
        warn_all(plan.warnings())
        files = [dump.file for dump in plan.dumps]
        _require_stored(files, cache.SCALARS, library.unstored)
        if args.text:
            _prepare_text(files, map_files)
    episodes = count_of(sum(dump.info.episodes for dump in plan.dumps), "episode")
    runs = count_of(len({dump.run for dump in plan.dumps}), "run")
    print(f"Indexed {episodes} in {count_of(len(files), 'dump')} of {runs}{', with text' * args.text}.")
    return 0


@contextmanager
def _workers(ray_address: str | None) -> Iterator[workers.MapFiles]:
    if ray_address is None:
        yield workers.map_files
        return
    from rollout_core.index.ray_cluster import RayCluster

    # Ray tells of a lost worker on standard output.
    with redirect_stdout(sys.stderr), closing(RayCluster(ray_address)) as cluster:
        yield cluster.map_files
    if cluster.fell_back:
        warn(
            "some files were read on this machine, since Ray's workers did not see them as it does: "
            "they were changing, or the workers lack the folder, the credentials or a format plug-in"
        )


def _prepare_text(files: Sequence[DumpFile], map_files: workers.MapFiles) -> None:
    kind, faults, unreadable = text_kind(), [], set()
    missing = [file for file in files if cache.load(file, kind) is None]
    with progress_bar("Preparing text") as progress:
        for done, (file, entry) in enumerate(map_files(text_entry, missing), 1):
            if isinstance(entry, ReadError):
                unreadable.add(file.name)
                warn(f"{file.name}: its text was not prepared: {entry}")
            elif fault := cache.save(file, kind, entry):
                faults.append(fault)
            progress(done, len(missing))
    cache.trim()
    _require_stored([file for file in files if file.name not in unreadable], kind, faults)


def _require_stored(files: Sequence[DumpFile], kind: str, faults: Sequence[OSError]) -> None:
    """Filling the cache is all that this command is for."""
    absent = sum(cache.load(file, kind) is None for file in files)
    if not absent:
        return
    what = "text" if kind == text_kind() else "index"
    outcome = f"the {what} of {absent:,} of {count_of(len(files), 'dump')} was not stored"
    if absent == len(files) and kind == cache.SCALARS:
        outcome = "nothing was stored"
    if faults:
        cause = "it cannot be made" if isinstance(faults[0], FileNotFoundError) else cause_of(faults[0])
        raise LensError(
            f"{outcome}, since the cache at {cache_folder()} cannot be written ({cause}); "
            "ROLLOUT_LENS_CACHE names another folder"
        )
    raise LensError(f"{outcome}, since the cache is too small; raise ROLLOUT_LENS_CACHE_MB")
