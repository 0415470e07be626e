"""Naming a side as PATH, PATH@STEP or PATH@last. PATH may be a folder of seeds, or a pattern for them."""

import fnmatch
import os
import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from rollout_core.analysis.across_envs import AcrossEnvs, across_envs, env_scores
from rollout_core.analysis.comparison import Comparison, compare_checkpoints, one_sided_envs
from rollout_core.analysis.methods import Side, lasts_of, methods_of, passed_over, side_of, sides_of
from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.analysis.splits import SPLIT_NAMES, leading_split, of_split
from rollout_core.analysis.verdicts import one_sided_notes
from rollout_core.analysis.wording import listed
from rollout_core.catalog.catalog import Catalog
from rollout_core.errors import LensError, UsageError
from rollout_core.runs.plan import Checkpoint

ADDRESS_HELP = "PATH, PATH@STEP or PATH@last"
_STEPS_LISTED = 20
_DIGITS = re.compile(r"(\d+)")


class Address(NamedTuple):
    written: str  # without its step
    path: str  # to open
    pattern: str | None  # for what lies beneath `path`
    step: int | Literal["last"] | None


class AddressedComparison(NamedTuple):
    comparison: Comparison
    across_envs: AcrossEnvs | None  # where a side has seeds, and both have several environments
    cautions: list[str]  # about what the addresses were taken to mean


def parse_address(address: str | os.PathLike[str]) -> Address:
    """The name of something that exists means just that, even with an @ or a * in it."""
    written = os.fspath(address)
    step: int | Literal["last"] | None = None
    match = re.fullmatch(r"(.+)@(-?\d{1,18}|last)", written, re.DOTALL | re.IGNORECASE)
    if match and not os.path.exists(written):  # noqa: PTH110, since a URL is no Path
        written, step = match[1], "last" if match[2].isalpha() else int(match[2])
    if "*" not in written or os.path.exists(written):  # noqa: PTH110
        return Address(written, written, None, step)
    folder, slash, _ = written[: written.index("*")].rpartition("/")
    return Address(written, folder or slash or ".", written[len(folder + slash) :].rstrip("/"), step)


def scope_at(catalog: Catalog, address: Address) -> Scope:
    """The runs that the address's pattern matches, or all."""
    if address.pattern is None:
        return EVERYTHING
    pattern = PurePosixPath(address.pattern).parts

    def matches(name: str) -> bool:
        parts = PurePosixPath(name).parts
        return len(parts) >= len(pattern) and all(map(fnmatch.fnmatchcase, parts, pattern))

    runs = tuple(dict.fromkeys(dump.run for dump in catalog.dumps if matches(dump.file.name)))
    if not runs:
        raise UsageError(f"{address.written} matches no dump")
    return Scope(runs)


def side_at(catalog: Catalog, address: Address, split: str | None = None) -> Side:
    """`split` applies where the path holds runs of a known split. Without it, validation is preferred."""
    if not catalog.checkpoints:
        raise LensError(f"{address.written} holds no episodes, so there is nothing to compare")
    scope = scope_at(catalog, address)
    if any(catalog.run_info[run].split for run in scope.runs or catalog.runs):
        scope = of_split(catalog, scope, split)
    if isinstance(address.step, int):
        runs = tuple(c.run for c in scope.checkpoints(catalog) if c.step == address.step)
        if not runs:
            raise no_such_step(catalog, scope, address)
        splits = {catalog.run_info[run].split for run in leading_split(catalog, Scope(runs)).runs}
        scope = Scope(tuple(r for r in scope.runs or catalog.runs if catalog.run_info[r].split in splits))
    else:
        scope = leading_split(catalog, scope)
    sides = sides_of(catalog, scope, by_method=True)
    if address.step is not None:
        sides = (
            lasts_of(sides) if address.step == "last" else [s for s in sides if s.name.step == address.step]
        )
    if len(lines := list(dict.fromkeys(side.name.run for side in sides))) > 1:
        kind = "methods" if any(len(method.runs) > 1 for method in methods_of(catalog, scope)) else "runs"
        raise UsageError(
            f"{address.written} holds several {kind} ({listed(lines)}); give the folder or file of one"
        )
    if len(sides) > 1:
        steps = _steps([side.name.step for side in sides])
        raise UsageError(
            f"{address.written} holds several steps ({steps}); choose one, as in {address.written}@last"
        )
    [side] = sides
    return side if len(side.members) + len(side.lacking) > 1 else side_of(catalog, side.members[0])


def no_such_step(catalog: Catalog, scope: Scope, address: Address) -> UsageError:
    steps = _steps([checkpoint.step for checkpoint in scope.checkpoints(catalog)])
    return UsageError(f"{address.written} has no step {address.step}; its steps are: {steps}")


def compare_paths(
    a: str | os.PathLike[str],
    b: str | os.PathLike[str],
    open_path: Callable[[str], Catalog],
    split: str | None = None,
) -> AddressedComparison:
    addresses = [parse_address(side) for side in (a, b)]
    opened = {path: open_path(path) for path in dict.fromkeys(address.path for address in addresses)}
    catalogs = [opened[address.path] for address in addresses]
    sides = [side_at(catalog, address, split) for catalog, address in zip(catalogs, addresses, strict=True)]
    if _confusable(catalogs, *sides) and addresses[0].written != addresses[1].written:
        sides = list(map(_named_by_path, sides, addresses))
    comparison = compare_checkpoints(catalogs[0], sides[0], sides[1], other=catalogs[1])
    scores = [
        env_scores(catalog, side, comparison.metric, EVERYTHING)
        for catalog, side in zip(catalogs, sides, strict=True)
    ]
    splits = [catalog.run_info[side.runs[0]].split for catalog, side in zip(catalogs, sides, strict=True)]
    cautions = unlike_splits(*splits)
    if not comparison.paired:  # pairing leaves such environments out
        cautions += one_sided_notes(*one_sided_envs(catalogs[0], sides[0], sides[1], EVERYTHING, catalogs[1]))
    for catalog, address, side in zip(catalogs, addresses, sides, strict=True):
        cautions += passed_over(catalog, side) if address.step == "last" else []
    return AddressedComparison(comparison, across_envs(*scores) if comparison.by_seed else None, cautions)


def unlike_splits(a: str | None, b: str | None) -> list[str]:
    if a is None or b is None or a == b:
        return []
    return [f"A holds {SPLIT_NAMES[a]} episodes and B {SPLIT_NAMES[b]} episodes, which are not alike."]


def of_one_run(catalogs: Sequence[Catalog], a: Sequence[Checkpoint], b: Sequence[Checkpoint]) -> bool:
    """Whether two paths gave different steps of one run, as `run/20.jsonl` and `run/40.jsonl` do."""
    if len({at.run for at in (*a, *b)}) > 1 or {at.step for at in a} & {at.step for at in b}:
        return False
    first, second = (
        _DIGITS.split(str(catalog.dumps_at(at)[0].file.path.parent))
        for catalog, at in zip(catalogs, (a[0], b[0]), strict=True)
    )
    steps = (a[0].step, b[0].step)
    return len(first) == len(second) and all(
        x == y or (x.isdecimal() and y.isdecimal() and (int(x), int(y)) == steps)
        for x, y in zip(first, second, strict=True)
    )


def _confusable(catalogs: Sequence[Catalog], a: Side, b: Side) -> bool:
    """Two folders may well hold runs or methods of the same name."""
    return a.name.run == b.name.run and not of_one_run(catalogs, a.members, b.members)


def _named_by_path(side: Side, address: Address) -> Side:
    return side._replace(name=Checkpoint(address.written, None if address.step is None else side.name.step))


def _steps(steps: Sequence[int | None]) -> str:
    known = [str(step) for step in sorted({step for step in steps if step is not None})]
    return ", ".join(known if len(known) <= _STEPS_LISTED else [*known[:3], "…", *known[-3:]]) or "none"
