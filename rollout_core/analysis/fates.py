"""What became of each problem over a run."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rollout_core.analysis.memo import per_catalog
from rollout_core.analysis.metrics import SUCCESS
from rollout_core.analysis.problems import Flip, problem_id, prompts_of, telling_pair
from rollout_core.analysis.samples import identities, played_at
from rollout_core.analysis.scope import EVERYTHING, Scope, env_label
from rollout_core.analysis.stretches import CatalogStretch, stretches_of
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import NONE, Floats, Hashes, Ints, Mask, combine, one_of_each
from rollout_core.errors import UsageError
from rollout_core.runs.plan import Checkpoint

FATES = ("forgotten", "learned", "mixed", "never", "always")
FATE_TITLES = ("forgotten", "learned", "mixed", "never solved", "always solved")
FATE_RULES = (
    "Never solved: no rollout ever succeeded. Always solved: every one did. For the rest, a checkpoint "
    "solves a problem when at least half of its rollouts succeed. Learned: solved at the end, but not at the "
    "start. Forgotten: solved once, but not at the end. Mixed: any other."
)
SOLVED = 0.5  # of a problem's rollouts at one checkpoint


class Histories(NamedTuple):
    """The problems of some checkpoints. A *meeting* is one problem at one checkpoint, with known success."""

    checkpoints: tuple[Checkpoint, ...]
    identities: Hashes  # [problems]
    examples: Ints  # the first episode of each
    fates: Ints  # into FATES; NONE where no success is known
    episodes: Ints
    known: Ints
    successes: Ints
    starts: Ints  # [problems + 1]: where each problem's meetings begin
    columns: Ints  # [meetings]: into `checkpoints`, rising within a problem
    rates: Floats

    def meetings(self, problem: int) -> tuple[Ints, Floats]:
        span = slice(self.starts[problem], self.starts[problem + 1])
        return self.columns[span], self.rates[span]


class ProblemMap(NamedTuple):
    """The problems that a run met at two checkpoints or more; or all, if it met none twice."""

    histories: Histories
    problems: Ints  # into the histories, by fate
    fates: Ints
    seen_once: int  # and so left out

    def cells(self, rows: Ints) -> tuple[Ints, Ints, Floats]:
        """The meetings of these rows: their positions in `rows`, their columns and their rates."""
        columns, rates = zip(*map(self.histories.meetings, self.problems[rows].tolist()), strict=True)
        row = np.repeat(np.arange(len(rows)), list(map(len, columns)))
        return row, np.concatenate(columns), np.concatenate(rates)


class _Meetings(NamedTuple):
    """Arrays have shape [meetings]. Here one may be in parts, or of an unknown problem or success."""

    identity: Hashes
    checkpoint: Ints
    env: Ints
    first: Ints  # episode
    episodes: Ints
    known: Ints
    successes: Ints


@per_catalog(kept=4)
def histories_of(catalog: Catalog, checkpoints: tuple[Checkpoint, ...], envs: tuple[str, ...]) -> Histories:
    met = _meetings_at(catalog, checkpoints, envs)
    names, problem = np.unique(met.identity, return_inverse=True)
    count = len(names)
    episodes, known, successes = (
        np.bincount(problem, counts, count).astype(np.int64)
        for counts in (met.episodes, met.known, met.successes)
    )
    examples = np.full(count, len(catalog))
    np.minimum.at(examples, problem, met.first)
    judged = met.known > 0
    meeting = combine(problem[judged], met.checkpoint[judged])
    rates = np.bincount(meeting, met.successes[judged]) / np.bincount(meeting, met.known[judged])
    owner, columns = (codes[judged][one_of_each(meeting)] for codes in (problem, met.checkpoint))
    whole = np.array([checkpoint not in catalog.partial for checkpoint in checkpoints], bool)[columns]
    fates = _courses(owner[whole], rates[whole] >= SOLVED, count)
    fates[successes == 0] = FATES.index("never")
    fates[successes == known] = FATES.index("always")
    fates[known == 0] = NONE
    starts = np.searchsorted(owner, np.arange(count + 1))
    return Histories(checkpoints, names, examples, fates, episodes, known, successes, starts, columns, rates)


def problem_map(catalog: Catalog, checkpoints: tuple[Checkpoint, ...], scope: Scope) -> ProblemMap:
    histories = histories_of(catalog, checkpoints, scope.envs)
    meetings = np.diff(histories.starts)
    problems = np.flatnonzero(meetings > (meetings > 1).any())
    owner = np.repeat(np.arange(len(meetings)), meetings)
    weight, moment = (
        np.bincount(owner, values, len(meetings))[problems]
        for values in (histories.rates, histories.rates * histories.columns)
    )
    centre = moment / np.maximum(weight, 1e-9)  # of its successes, so that the early learned come first
    problems = problems[np.lexsort((histories.examples[problems], centre, histories.fates[problems]))]
    return ProblemMap(
        histories, problems, histories.fates[problems], int((meetings > 0).sum()) - len(problems)
    )


def turning_pair(catalog: Catalog, histories: Histories, problem: int) -> tuple[int, int]:
    """Episodes from either side of a problem's last change of fate, or else its first and last."""
    columns, rates = histories.meetings(problem)
    changes = np.flatnonzero(np.diff(rates >= SOLVED))
    before, after = (changes[-1], changes[-1] + 1) if len(changes) else (0, -1)
    example = int(histories.examples[problem])
    first, second = ([histories.checkpoints[columns[at]]] for at in (before, after))
    return telling_pair(catalog, first, second, SUCCESS, Flip(example, example, rates[before], rates[after]))


def fate_code(fate: str) -> int:
    if fate not in FATES:
        raise UsageError(f"the fate must be one of {', '.join(FATES)}, not {fate!r}")
    return FATES.index(fate)


def fate_mask(catalog: Catalog, fate: str, scope: Scope = EVERYTHING) -> Mask:
    """The episodes in the scope whose problem had this fate over their whole run."""
    code, mask = fate_code(fate), np.zeros(len(catalog), bool)
    for run in scope.runs or catalog.runs:
        checkpoints = tuple(catalog.checkpoints_of([run]))
        histories = histories_of(catalog, checkpoints, scope.envs)
        played = [played_at(catalog, checkpoint, SUCCESS, scope) for checkpoint in checkpoints]
        if played:
            ids, names = np.concatenate([p.ids for p in played]), np.concatenate([p.identity for p in played])
            mask[ids] = np.isin(names, histories.identities[histories.fates == code])
    return mask


def problem_records(catalog: Catalog, scope: Scope, fate: str | None = None) -> list[dict[str, Any]]:
    """What `problems --json` prints: run by run, in the order of their first episodes."""
    code, records = None if fate is None else fate_code(fate), []
    for run in scope.runs or catalog.runs:
        histories = histories_of(catalog, tuple(catalog.checkpoints_of([run])), scope.envs)
        problems = np.argsort(histories.examples)
        records += records_of(
            catalog, histories, problems[(histories.fates[problems] == code) | (code is None)]
        )
    return records


def records_of(catalog: Catalog, histories: Histories, problems: Ints) -> list[dict[str, Any]]:
    examples = histories.examples[problems].tolist()
    return [
        {
            "run": catalog.checkpoints[catalog.columns.checkpoint[example]].run,
            "problem": problem_id(catalog, example),
            "env": catalog.envs[catalog.columns.env[example]],
            "prompt": prompt,
            "episodes": int(histories.episodes[problem]),
            "unknown": int(histories.episodes[problem] - histories.known[problem]),
            "successes": int(histories.successes[problem]),
            "fate": None if histories.fates[problem] == NONE else FATES[histories.fates[problem]],
        }
        for problem, example, prompt in zip(problems, examples, prompts_of(catalog, examples), strict=True)
    ]


def _meetings_at(catalog: Catalog, checkpoints: tuple[Checkpoint, ...], envs: tuple[str, ...]) -> _Meetings:
    """With the catalog's ids, and with positions in `checkpoints`."""
    column = np.full(len(catalog.checkpoints), NONE)
    column[list(map(catalog.code_of, checkpoints))] = np.arange(len(checkpoints))
    parts = [_Meetings(np.empty(0, np.uint64), *np.empty((6, 0), np.int64))]
    for stretch in stretches_of(catalog):
        columns = column[stretch.first_checkpoint :][: len(stretch.segment.checkpoints)]
        if (columns != NONE).any():
            met = stretch.remembered(_meetings_in)
            met = met._replace(checkpoint=columns[met.checkpoint], first=stretch.span.start + met.first)
            in_envs = np.array([not envs or env_label(env) in envs for env in stretch.segment.envs])
            kept = (met.checkpoint != NONE) & in_envs[met.env] & (met.identity != 0)
            parts.append(_Meetings._make(values[kept] for values in met))
    return _Meetings._make(map(np.concatenate, zip(*parts, strict=True)))


def _meetings_in(stretch: CatalogStretch) -> _Meetings:
    problem, meeting = stretch.codes("problem"), stretch.codes("cluster")
    first = one_of_each(meeting)
    if (problem[first][meeting] != problem).any():  # seldom, and sorting is what takes the time
        meeting = combine(meeting, problem)
        first = one_of_each(meeting)
    success = stretch.column("success")
    counts: Iterator[Any] = (
        np.bincount(meeting, each).astype(np.int32) for each in (None, ~np.isnan(success), success == 1)
    )
    checkpoint, env = (stretch.codes(name)[first] for name in ("checkpoint", "env"))
    return _Meetings(identities(*stretch.problems(first)), checkpoint, env, first, *counts)


def _courses(owner: Ints, solved: Mask, count: int) -> Ints:
    """Learned, forgotten or mixed, from the meetings at whole checkpoints, in order."""
    at_first, at_last = np.zeros((2, count), bool)
    at_first[owner[::-1]], at_last[owner] = solved[::-1], solved
    ever = np.bincount(owner, solved, count) > 0
    learned, forgotten = at_last & ~at_first, ever & ~at_last
    return np.select(
        [learned, forgotten], [FATES.index("learned"), FATES.index("forgotten")], FATES.index("mixed")
    )
