"""Opening trainers' logs as a command's flags say."""

from argparse import Namespace
from typing import TYPE_CHECKING

from rollout_core.cli.dump_options import warn_all

if TYPE_CHECKING:
    from rollout_core.catalog.catalog import Catalog
    from rollout_core.trainer_logs.curves import TrainerCurves


def open_logs(catalog: "Catalog", args: Namespace) -> "TrainerCurves":
    """Read the logs beside the dumps and under --logs, and warn of all that is amiss with them."""
    from rollout_core.trainer_logs.library import read_logs

    curves = read_logs(catalog.contents, catalog.dumps, args.logs, follow_symlinks=args.follow_symlinks)
    warn_all(curves.warnings())
    return curves
