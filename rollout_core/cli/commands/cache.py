from argparse import ArgumentParser, Namespace

from rollout_core.errors import LensError
from rollout_core.index import cache
from rollout_core.text import byte_size, one_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--clear", action="store_true", help="remove every entry; saved probes are kept")


def run(args: Namespace) -> int:
    if args.clear:
        cache.clear()
    usage = cache.usage()
    if args.clear and usage.entries:
        raise LensError(f"{usage.folder}: some entries could not be removed; check its permissions")
    print(f"folder   {one_line(str(usage.folder))}")
    print(f"entries  {usage.entries:,}")
    print(f"size     {byte_size(usage.size)}")
    print(f"limit    {byte_size(usage.limit)} (ROLLOUT_LENS_CACHE_MB sets it)")
    return 0
