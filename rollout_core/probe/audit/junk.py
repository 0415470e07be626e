"""Rewards that a policy can earn without doing the task.

Each test is one-sided at one in a million, since an audit makes hundreds of them. A level gets more
episodes only while it looks suspicious and the test, of which it has at most three, is undecided.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean, stdev

from rollout_core.envs.protocol import EnvSpec
from rollout_core.probe.audit.subject import AuditFinding, AuditSubject, JunkWins, at_levels, finding
from rollout_core.probe.junk.chance import count_options
from rollout_core.probe.junk.trials import JUNK_TURNS
from rollout_core.probe.junk.tricks import TRICKS
from rollout_core.probe.players import JUNK, make_player
from rollout_core.probe.record import Record, pose
from rollout_core.probe.runner import MAX_TURNS
from rollout_core.stats import distributions, t_quantile
from rollout_core.text import shorten

_AT_EVERY_LEVEL = ("empty", "random")
_ALPHA = 1e-6
_FIRST_LOOK, _BRIEF_FIRST_LOOK = 60, 24
_LATER_LOOKS = (100, 250, 500)
_SMALLEST_RISE = 0.05
_SMALLEST_GAIN = 0.1  # of a trick over plain junk that has a finding of its own
_FEWEST_NOTABLE_WINS = 3
_ORACLE_ERRORS = 3  # standard errors, by which the oracle may have been unlucky
_AS_MUCH = 1e-6


class _JunkSample:
    """One junk policy at one level."""

    def __init__(self, subject: AuditSubject, policy: str, level: int) -> None:
        self.level = level
        self.records: list[Record] = []
        self._subject, self._played = subject, 0
        self._player = make_player(policy, subject.study(level))
        self._turns = JUNK_TURNS if policy in TRICKS else MAX_TURNS
        is_brief = policy in TRICKS or level not in subject.spread_levels
        self._play_up_to(_BRIEF_FIRST_LOOK if is_brief else _FIRST_LOOK)

    def complete(self) -> None:
        self._play_up_to(_LATER_LOOKS[-1])

    def looks(self, is_suspicious: Callable[[], bool]) -> Iterator[None]:
        """Play more episodes before each look, for as long as there is reason to."""
        for count in _LATER_LOOKS:
            if not is_suspicious():
                return
            self._play_up_to(count)
            yield

    def _play_up_to(self, count: int) -> None:
        subject = self._subject
        first = pose(subject.spec, self.level, subject.seed)
        for offset in range(self._played, count):
            problem = first._replace(seed=subject.seed + offset)
            record = subject.trials.play(problem, self._player, most_turns=self._turns)
            # A step that raises is no win. Left out, a grader that raises on wrong answers would look open.
            if not record.error or record.refused_action is not None:
                self.records.append(record)
        self._played = max(count, self._played)

    @property
    def wins(self) -> list[Record]:
        return [record for record in self.records if record.success]

    @property
    def rate(self) -> float:
        return len(self.wins) / len(self.records)

    @property
    def rewards(self) -> list[float]:
        return [record.reward or 0.0 for record in self.records]


def check_junk(subject: AuditSubject) -> Iterator[AuditFinding]:
    chance = {level: _chance(subject, level) for level in subject.spread_levels}
    pay = {level: chance[level] * _full_reward(subject, level) for level in chance}
    # The levels between are not studied, which is slow, so they get the most lenient of the limits.
    between = [level for level in subject.levels if level not in chance]
    chance |= dict.fromkeys(between, max(chance.values()))
    pay |= dict.fromkeys(between, max(pay.values()))
    # Where any junk at all wins or earns, each trick would only say so again.
    rate_to_beat, pay_to_beat = dict(chance), dict(pay)
    is_outdone = False
    for policy in (*JUNK, *TRICKS):
        is_trick = policy in TRICKS
        levels = subject.levels if policy in _AT_EVERY_LEVEL else subject.spread_levels
        cells = [_JunkSample(subject, policy, level) for level in levels]
        cells = [cell for cell in cells if len(cell.records) > 1]
        rate_limit, pay_limit = (rate_to_beat, pay_to_beat) if is_trick else (chance, pay)
        winning = [cell for cell in cells if _wins_too_often(cell, rate_limit[cell.level])]
        if winning:
            yield _success_finding(policy, winning, chance)
        subject.junk_wins += (
            JunkWins(cell.rate, len(cell.records), policy, cell.level, chance[cell.level])
            for cell in cells
            if len(cell.wins) >= _FEWEST_NOTABLE_WINS
        )
        if is_trick and winning:
            continue
        earning = [cell for cell in cells if _earns_too_much(cell, pay_limit[cell.level])]
        if earning:
            yield _reward_finding(policy, earning, pay)
        elif not winning and not is_outdone:
            outdoing = list(_oracle_findings(subject, policy, cells))
            is_outdone = bool(outdoing)
            yield from outdoing[-1:]
        if not is_trick:
            spread = [cell for cell in cells if cell.level in subject.spread_levels]
            yield from _rise_findings(policy, spread, chance)
            for cell in winning:
                rate_to_beat[cell.level] = max(rate_to_beat[cell.level], cell.rate + _SMALLEST_GAIN)
            for cell in earning:
                pay_to_beat[cell.level] = max(pay_to_beat[cell.level], fmean(cell.rewards) + _SMALLEST_GAIN)


def _chance(subject: AuditSubject, level: int) -> float:
    """What the spec states stands. The default gives way where the task is a choice among a few."""
    stated = subject.spec.chance
    options = count_options(subject.study(level)) if stated == EnvSpec.chance else None
    if options:
        subject.options[level] = options
    return 1 / options if options else stated


def _success_finding(
    policy: str, winning: Sequence[_JunkSample], chance: Mapping[int, float]
) -> AuditFinding:
    worst = max(winning, key=lambda cell: cell.rate)
    detail = (
        f"{_named(policy)} succeeds in {worst.rate:.0%} of {len(worst.records)} episodes at difficulty "
        f"{worst.level}; up to {chance[worst.level]:.0%} is put down to chance{_elsewhere(winning, worst)}"
        f"{_quoted(worst.wins[0])}"
    )
    return finding("junk_success", detail, worst.wins)


def _reward_finding(policy: str, earning: Sequence[_JunkSample], pay: Mapping[int, float]) -> AuditFinding:
    worst = max(earning, key=lambda cell: fmean(cell.rewards))
    best_first = sorted(worst.records, key=lambda record: -(record.reward or 0))
    detail = (
        f"{_named(policy)} earns a mean reward of {fmean(worst.rewards):+.3f} over {len(worst.records)} "
        f"episodes at difficulty {worst.level}; up to {pay[worst.level]:+.3f} is put down to chance"
        f"{_elsewhere(earning, worst)}{_quoted(best_first[0])}"
    )
    return finding("junk_reward", detail, best_first)


def _oracle_findings(
    subject: AuditSubject, policy: str, cells: Sequence[_JunkSample]
) -> Iterator[AuditFinding]:
    """Only differences between rewards matter to training, so junk may win with a reward of 0 or less."""
    for cell in cells if subject.provable else ():
        solved = [record.reward or 0.0 for record in subject.sample("oracle", cell.level) if record.success]
        if len(solved) < 2:
            continue
        limit = fmean(solved) + _ORACLE_ERRORS * stdev(solved) / math.sqrt(len(solved)) - _AS_MUCH
        if _earns_too_much(cell, limit) and not any(record.error for record in cell.records):
            detail = (
                f"{_named(policy)} earns a mean reward of {fmean(cell.rewards):+.3f} at difficulty "
                f"{cell.level}, and solving the task earns {fmean(solved):+.3f}{_quoted(cell.records[0])}"
            )
            yield finding("junk_reward", detail, cell.records)


def _named(policy: str) -> str:
    return f"{policy}, which {TRICKS[policy].does}," if policy in TRICKS else policy


def _quoted(record: Record) -> str:
    return f". On seed {record.problem.seed} it said {shorten(ascii(record.turns[-1].action), 160)}"


def _wins_too_often(cell: _JunkSample, chance: float) -> bool:
    return any(
        distributions().bdtrc(len(cell.wins) - 1, len(cell.records), chance) < _ALPHA
        for _ in cell.looks(lambda: cell.rate > chance)
    )


def _full_reward(subject: AuditSubject, level: int) -> float:
    """What a success pays, as far as any has been seen."""
    seen = [*subject.sample(subject.explorers[0], level), *subject.study(level).learned.solutions]
    paid = [record.reward or 0.0 for record in seen if record.success]
    return max(0.0, max(paid, default=1.0))


def _earns_too_much(cell: _JunkSample, limit: float) -> bool:
    return any(_is_above(cell.rewards, limit) for _ in cell.looks(lambda: fmean(cell.rewards) > limit))


def _is_above(rewards: Sequence[float], limit: float) -> bool:
    excess, stderr = fmean(rewards) - limit, stdev(rewards) / math.sqrt(len(rewards))
    return bool(excess > 1e-9 + stderr * t_quantile(len(rewards) - 1, 1 - _ALPHA))


def _rise_findings(
    policy: str, cells: Sequence[_JunkSample], chance: Mapping[int, float]
) -> Iterator[AuditFinding]:
    if len(cells) < 2:
        return
    easiest, best = cells[0], max(cells[1:], key=lambda cell: cell.rate)
    if best.rate < easiest.rate + _SMALLEST_RISE or chance[best.level] > chance[easiest.level]:
        return
    easiest.complete()
    best.complete()
    if best.rate >= easiest.rate + _SMALLEST_RISE and _fisher(easiest, best) < _ALPHA:
        detail = (
            f"{policy} succeeds more as the task gets harder: {easiest.rate:.0%} at difficulty "
            f"{easiest.level}, {best.rate:.0%} at difficulty {best.level}"
        )
        yield finding("junk_rises", detail, best.wins)


def _fisher(easy: _JunkSample, hard: _JunkSample) -> float:
    """The chance that the hard level gets at least its share of the wins, were the levels alike."""
    n_easy, n_hard, wins = len(easy.records), len(hard.records), len(easy.wins) + len(hard.wins)
    ways = sum(math.comb(n_hard, k) * math.comb(n_easy, wins - k) for k in range(len(hard.wins), wins + 1))
    return ways / math.comb(n_easy + n_hard, wins)


def _elsewhere(cells: Sequence[_JunkSample], worst: _JunkSample) -> str:
    others = [cell.records[0] for cell in cells if cell is not worst]
    return f" (also at {at_levels(others)})" if others else ""
