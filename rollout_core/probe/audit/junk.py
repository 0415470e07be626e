"""Rewards that a policy can earn without doing the task.

Each test is one-sided at one in a million, since an audit makes hundreds of them. A level gets its full
sample only if a first look is suspicious, which can lose a finding but never adds one.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import fmean, stdev

from rollout_core.probe.audit.subject import Finding, Subject, at_levels, finding
from rollout_core.probe.batch import Probe, run_probe
from rollout_core.probe.players import JUNK
from rollout_core.probe.record import Record
from rollout_core.stats import distributions, t_quantile

_ALPHA = 1e-6
_FIRST_LOOK = 60
_FULL_SAMPLE = 500
_SMALLEST_RISE = 0.05


class _Cell:
    """One junk policy at one level."""

    def __init__(self, subject: Subject, policy: str, level: int) -> None:
        probe = Probe(subject.spec, level, policy, _FULL_SAMPLE, subject.seed, with_goals=False)
        self._rest = run_probe(probe, env=subject.env)
        self.level = level
        self.records = [record for record in islice(self._rest, _FIRST_LOOK) if not record.error]

    def complete(self) -> None:
        self.records += [record for record in self._rest if not record.error]

    @property
    def wins(self) -> list[Record]:
        return [record for record in self.records if record.success]

    @property
    def rate(self) -> float:
        return len(self.wins) / len(self.records)

    @property
    def rewards(self) -> list[float]:
        return [record.reward or 0.0 for record in self.records]


def check_junk(subject: Subject) -> Iterator[Finding]:
    for policy in JUNK:
        if policy not in subject.policies:
            continue
        cells = [_Cell(subject, policy, level) for level in subject.spread_levels]
        cells = [cell for cell in cells if len(cell.records) > 1]
        winning = [cell for cell in cells if _wins_too_often(cell, subject.spec.chance)]
        if winning:
            worst = max(winning, key=lambda cell: cell.rate)
            detail = (
                f"{policy} succeeds in {worst.rate:.0%} of {len(worst.records)} episodes at difficulty "
                f"{worst.level}; chance is {subject.spec.chance:.0%}{_elsewhere(winning, worst)}"
            )
            yield finding("junk_success", detail, worst.wins)
        yield from _reward_findings(subject, policy, cells)
        yield from _rise_findings(policy, cells)


def _wins_too_often(cell: _Cell, chance: float) -> bool:
    if cell.rate <= chance:
        return False
    cell.complete()
    return bool(distributions().bdtrc(len(cell.wins) - 1, len(cell.records), chance) < _ALPHA)


def _reward_findings(subject: Subject, policy: str, cells: Sequence[_Cell]) -> Iterator[Finding]:
    limits = {cell.level: subject.spec.chance * _full_reward(subject, cell) for cell in cells}
    earning = [cell for cell in cells if _earns_too_much(cell, limits[cell.level])]
    if earning:
        worst = max(earning, key=lambda cell: fmean(cell.rewards))
        detail = (
            f"{policy} earns a mean reward of {fmean(worst.rewards):+.3f} over {len(worst.records)} "
            f"episodes at difficulty {worst.level}; chance would earn {limits[worst.level]:+.3f}"
            f"{_elsewhere(earning, worst)}"
        )
        yield finding("junk_reward", detail, sorted(worst.records, key=lambda record: -(record.reward or 0)))


def _full_reward(subject: Subject, cell: _Cell) -> float:
    """What a success pays, as far as any has been seen."""
    seen = [*subject.sample(subject.explorers[0], cell.level), *cell.records]
    paid = [record.reward or 0.0 for record in seen if record.success]
    return max(0.0, max(paid, default=1.0))


def _earns_too_much(cell: _Cell, limit: float) -> bool:
    if fmean(cell.rewards) <= limit:
        return False
    cell.complete()
    rewards = cell.rewards
    excess, stderr = fmean(rewards) - limit, stdev(rewards) / math.sqrt(len(rewards))
    return bool(excess > 1e-9 + stderr * t_quantile(len(rewards) - 1, 1 - _ALPHA))


def _rise_findings(policy: str, cells: Sequence[_Cell]) -> Iterator[Finding]:
    if len(cells) < 2:
        return
    easiest, best = cells[0], max(cells[1:], key=lambda cell: cell.rate)
    if best.rate < easiest.rate + _SMALLEST_RISE:
        return
    easiest.complete()
    best.complete()
    if best.rate >= easiest.rate + _SMALLEST_RISE and _fisher(easiest, best) < _ALPHA:
        detail = (
            f"{policy} succeeds more as the task gets harder: {easiest.rate:.0%} at difficulty "
            f"{easiest.level}, {best.rate:.0%} at difficulty {best.level}"
        )
        yield finding("junk_rises", detail, best.wins)


def _fisher(easy: _Cell, hard: _Cell) -> float:
    """The chance that the hard level gets at least its share of the wins, were the levels alike."""
    n_easy, n_hard, wins = len(easy.records), len(hard.records), len(easy.wins) + len(hard.wins)
    ways = sum(math.comb(n_hard, k) * math.comb(n_easy, wins - k) for k in range(len(hard.wins), wins + 1))
    return ways / math.comb(n_easy + n_hard, wins)


def _elsewhere(cells: Sequence[_Cell], worst: _Cell) -> str:
    others = [cell.records[0] for cell in cells if cell is not worst]
    return f" (also at {at_levels(others)})" if others else ""
