"""Comparisons and leaderboards in words, the same on pages, in terminals and in the report."""

from collections.abc import Sequence

from rollout_core import stats
from rollout_core.analysis.across_envs import AcrossEnvs
from rollout_core.analysis.comparison import Comparison, direction
from rollout_core.analysis.curves import Curve
from rollout_core.analysis.leaderboard import UNRANKED, Leaderboard, Rank
from rollout_core.analysis.methods import Side
from rollout_core.analysis.metrics import REWARD, SUCCESS, Metric
from rollout_core.analysis.wording import (
    PARTIAL,
    basis_text,
    interval_caveat,
    interval_text,
    listed,
    p_text,
    value_text,
)
from rollout_core.runs.plan import Checkpoint
from rollout_core.stats.seeds import MOST_SEEDS
from rollout_core.text import count_of, number, percent

_MANY_UNKNOWN = 0.05  # of a side's episodes
_UNEVEN = "Some problems have more rollouts that count than others."
_EVEN_IT = "Where that goes by environment, take one environment at a time."


def verdict(comparison: Comparison) -> str:
    """For example: Step 40 solves 2.0 points more than step 20, 95% interval 0.3 to 3.7, on the same …"""
    a, b = _names(comparison.a.checkpoint, comparison.b.checkpoint)
    change, rate = comparison.difference.estimate, comparison.metric.is_rate
    sign = -1 if change.value < 0 else 1
    size = _amount(sign * change.value, rate=rate)
    is_outcome = comparison.metric in (SUCCESS, REWARD)
    if not is_outcome:
        gap = (
            f"{size}{' points' * rate} {'lower' if sign < 0 else 'higher'} than"
            if change.value
            else "level with"
        )
        claim = f"{comparison.metric.label}: {b} is {gap} {a}"
    elif change.value == 0:
        claim = f"{b} {'solves' if rate else 'earns'} as much as {a}"
    elif rate:
        claim = f"{b} solves {size} points {'fewer' if sign < 0 else 'more'} than {a}"
    else:
        claim = f"{b} earns {size} {'less' if sign < 0 else 'more'} reward than {a}"
    if change.low is not None and change.high is not None:
        low, high = sorted((sign * change.low, sign * change.high))
        start, end = _amount(low, rate=rate), _amount(high, rate=rate)
        if sign < 0 and low < 0:  # a minus sign would be a double negative
            up, down = ("more", "fewer" if rate else "less") if is_outcome else ("higher", "lower")
            start, end = f"from {_amount(-low, rate=rate)} {up}", f"{end} {down}"
        claim += f", 95% interval {start} to {end}"
    seeds = f" across {_seeds_text(comparison)}" if comparison.by_seed else ""
    is_open = change.value != 0 and comparison.difference.p_value is not None and not comparison.significant
    basis = basis_text(comparison) + ", weighed equally" * comparison.is_reweighted
    sentence = f"{claim}{seeds}, {basis}{', which may be chance' * is_open}."
    return "S" + sentence[1:] if sentence.startswith("step ") else sentence


def qualifications(comparison: Comparison) -> list[str]:
    """How to read the verdict."""
    difference, notes = comparison.difference, []
    if difference.p_value is None:
        notes.append("It cannot be tested: that needs at least two problems on each side.")
    elif comparison.significant:
        notes.append(f"That is more than chance would give ({_p(difference)}).")
    else:
        notes.append(f"That is no detectable difference ({_p(difference)}).")
        if comparison.can_detect_nothing:
            notes.append("This sample is too small to show any difference reliably.")
        elif difference.detectable is not None:
            size = size_text(difference.detectable, rate=comparison.metric.is_rate)
            notes.append(f"This sample would show a true difference of {size} four times in five.")
        if comparison.by_seed:
            notes.append(_how_to_settle(comparison))
    if comparison.reason:
        notes.append(
            f"Not paired, because {comparison.reason}. Part of the difference may lie in the problems."
        )
    if comparison.paired and comparison.reworded:
        problems = count_of(comparison.reworded, "problem")
        notes.append(
            f"The system prompt differs in {problems}, paired by the rest of the prompt. "
            "Part of the difference may come from it."
        )
    if comparison.paired and comparison.unmatched:
        notes.append(f"Left out as unmatched: {count_of(comparison.unmatched, 'problem')}.")
        notes.append(f"On the rest, {_on_shared_problems(comparison)}.")
    if not _has_many_unknown(comparison):
        notes += _unknown_notes(comparison)
    if not comparison.depends_on_errors:
        notes += _error_notes(comparison)
    if comparison.rules:
        notes.append("In A, success is {}. In B, it is {}.".format(*comparison.rules))
    if comparison.lacks_success:
        notes.append("Reward is compared because success is unknown.")
    return notes


def cautions(comparison: Comparison) -> list[str]:
    """Why the verdict may mislead."""
    notes = _error_notes(comparison) if comparison.depends_on_errors else []
    if _has_many_unknown(comparison):
        notes += _unknown_notes(comparison)
    if comparison.is_reweighted:
        sides = comparison.a, comparison.b
        a, b = (value_text(side.estimate.value, rate=comparison.metric.is_rate) for side in sides)
        notes.append(
            f"{_UNEVEN} The verdict weighs problems equally, and then {_on_shared_problems(comparison)}. "
            f"Curves and tables weigh episodes equally, which gives {a} and {b}. {_EVEN_IT}"
        )
    for side in (comparison.a.side, comparison.b.side):
        if side.partial:
            notes.append(f"{side} is partial: it {PARTIAL}.")
        notes += lacking_notes([side])
    if comparison.by_seed and min(comparison.seeds) == 1:
        notes.append("One side has a single seed, which is taken to vary as the other side's seeds do.")
    elif not comparison.by_seed and (comparison.a.side.lacking or comparison.b.side.lacking):
        notes.append("Each side has a single seed here, so the test covers the problems and not the seeds.")
    return notes


def one_sided_notes(only_a: list[str], only_b: list[str]) -> list[str]:
    """Of the environments that one side alone played."""
    sides = {"A": only_a, "B": only_b}
    return [f"Only {name} has episodes of {listed(envs)}." for name, envs in sides.items() if envs]


def flip_counts(comparison: Comparison) -> list[str]:
    gained, lost = comparison.difference.gained, comparison.difference.lost
    return [] if gained is None else [f"Gained {count_of(gained, 'problem')} and lost {lost:,}."]


def improvement_text(across: AcrossEnvs) -> str:
    chance = across.improvement
    interval = "" if chance.low is None else f" ({interval_text(chance, rate=True)})"
    return (
        f"In one of the {len(across.envs):,} environments picked at random, a seed of B beats a seed of A "
        f"with probability {percent(chance.value)}{interval}."
    )


def standings(board: Leaderboard) -> str:
    if not board.ranks:
        return "There are no episodes to rank."
    best = board.ranks[0]
    if best.estimate is None:
        return "Neither success nor reward is known here, so there is nothing to rank by."
    if ahead := _ahead(board):
        return f"{best.checkpoint} is highest overall, at {_value(best, board)}, but is not the best. {ahead}"
    if len(board.ranks) == 1 or best.standing != "best":
        return f"{best.checkpoint}{' (partial)' * best.summary.side.partial}: {_value(best, board)}."
    rivals = [rank for rank in board.ranks[1:] if rank.standing not in UNRANKED]
    kind = "last " if board.only_lasts else "whole " * (len(rivals) < len(board.ranks) - 1)
    unproven = [str(rank.checkpoint) for rank in rivals if rank.standing == "lower, unproven"]
    if tied := [str(rank.checkpoint) for rank in rivals if rank.standing == "gap may be chance"]:
        rest = f"It cannot be told from {listed(tied)}."
    elif any(rank.standing == "not testable" for rank in rivals):
        rest = "Not every checkpoint can be tested against it."
    elif unproven:
        rest = ""
    elif board.unlisted:
        rest = f"It beats the next {len(rivals):,}, and the lower ones were not tested."
    else:
        rest = f"It beats every other {kind}checkpoint." if rivals else "It is the only whole checkpoint."
    if unproven:
        few = "seeds" if any(len(rank.summary.side.members) > 1 for rank in board.ranks) else "problems"
        rest = f"{rest} It lies well above {listed(unproven)}, but the {few} are too few to prove it.".strip()
    caveat = " Some play other problems than it does." * any(rank.plays_others for rank in rivals)
    subject = "The best last checkpoint" if board.only_lasts else "The best"
    return f"{subject} is {best.checkpoint}, at {_value(best, board)}. {rest}{caveat}"


def board_note(board: Leaderboard) -> str:
    if not any(rank.p_value is not None for rank in board.ranks):
        return ""
    if board.unlisted:
        listing = f"the {len(board.ranks):,} highest of {len(board.ranks) + board.unlisted:,}"
        return f"These are {listing}, each tested against the best, with Holm's correction for them all."
    if board.ranks[0].standing == "highest overall":
        return "Each is tested against the highest overall, and not against those that are ahead of it."
    which = "These are the last whole checkpoints. Each" if board.only_lasts else "Each checkpoint"
    return f"{which} is tested against the best, with Holm's correction for every pair."


def board_cautions(board: Leaderboard) -> list[str]:
    cautions = list(board.held_back)
    if board.mix:
        cautions.append(f"The mix of environments differs: {board.mix}. Rank one environment at a time.")
    if board.is_reweighted:
        cautions.append(
            f"{_UNEVEN} The ranked value weighs episodes equally, while paired tests and pass@k weigh "
            f"problems equally, so they may disagree. {_EVEN_IT}"
        )
    unknown = [str(rank.checkpoint) for rank in board.ranks if rank.estimate is None]
    if 0 < len(unknown) < len(board.ranks):
        remedy = " Compare by reward, or give a success rule." * board.metric.is_rate
        cautions.append(f"Not ranked, as their {board.metric.name} is unknown: {listed(unknown)}.{remedy}")
    if board.usual_size:
        cautions.append(
            f"{board.ranks[0].checkpoint} falls short of the {board.usual_size:,} episodes that its run's "
            "other checkpoints have. If it is still being written, the quick problems may have come first."
        )
    if board.otherwise is None:
        return cautions
    how = "counted" if board.excludes_errors else "left out"
    doubt = f"These standings depend on episodes with errors. With them {how}: {standings(board.otherwise)}"
    return [*cautions, doubt]


def curve_notes(curve: Curve, metric: Metric) -> list[str]:
    """How to read a curve."""
    if metric.source == "recorded":
        band = "Only a method's mean has an interval." if curve.seed_points else "It has no interval."
        return [f"This is the trainer's own figure for each whole dump. {band}"]
    notes = [interval_caveat(point.side for point in curve.points if point.side)]
    if curve.caveat:
        notes.append(f"{curve.label}: {curve.caveat}.")
    if unknown := sum(point.unknown for point in curve.points):
        notes.append(f"Left out: {count_of(unknown, 'episode')} whose value is unknown.")
    return notes


def curve_cautions(curve: Curve) -> list[str]:
    return [*ring_notes(curve), *mix_notes(curve)]


def mix_notes(curve: Curve) -> list[str]:
    remedy = "That alone can move a line, or set two apart: plot by environment."
    if curve.mix:
        return [f"The mix of environments differs: {curve.mix}. {remedy}"]
    remedy = "That alone can move a line: a comparison of two steps uses the problems that they share."
    return [f"The problems change: {curve.changed_problems}. {remedy}"] if curve.changed_problems else []


def ring_notes(curve: Curve) -> list[str]:
    """The points that rest on less than the others."""
    sides = [
        point.side or Side(point.checkpoint, point.members, partial=point.partial)
        for point in curve.points
        if point.is_incomplete
    ]
    return [*partial_notes(sides), *lacking_notes(sides)]


def partial_notes(sides: Sequence[Side]) -> list[str]:
    partial = list(dict.fromkeys(str(side) for side in sides if side.partial))
    return (
        [f"Partial: {listed(partial)}. {'Each' if len(partial) > 1 else 'It'} {PARTIAL}."] if partial else []
    )


def lacking_notes(sides: Sequence[Side]) -> list[str]:
    gaps = list(dict.fromkeys(f"{side} lacks {listed(list(side.lacking))}" for side in sides if side.lacking))
    if not gaps:
        return []
    more = f"; and {len(gaps) - 2:,} more" if len(gaps) > 2 else ""
    return [f"Where a seed is missing, the mean is of the others alone: {'; '.join(gaps[:2])}{more}."]


def _on_shared_problems(comparison: Comparison) -> str:
    a, b = (value_text(mean, rate=comparison.metric.is_rate) for mean in comparison.shared_means)
    return f"A is at {a} and B at {b}"


def _ahead(board: Leaderboard) -> str:
    ahead = [str(rank.checkpoint) for rank in board.ranks if rank.standing == "ahead on shared problems"]
    weights = " weighed equally," * board.is_reweighted
    return f"On the problems that they share,{weights} it loses to {listed(ahead)}." if ahead else ""


def _has_many_unknown(comparison: Comparison) -> bool:
    """Only an outcome is expected of every episode: a field or a label may well apply to few."""
    sides = zip(comparison.unknown, (comparison.a, comparison.b), strict=True)
    is_outcome = comparison.metric in (SUCCESS, REWARD)
    return is_outcome and any(unknown >= _MANY_UNKNOWN * side.episodes for unknown, side in sides)


def _unknown_notes(comparison: Comparison) -> list[str]:
    if not any(comparison.unknown):
        return []
    what = comparison.metric.name if comparison.metric in (SUCCESS, REWARD) else "value"
    return [f"Left out, as their {what} is unknown: {_counts_text(comparison, *comparison.unknown)}."]


def _counts_text(comparison: Comparison, in_a: int, in_b: int) -> str:
    return (
        f"{in_a:,} of {comparison.a.episodes:,} episodes in A and {in_b:,} of {comparison.b.episodes:,} in B"
    )


def _error_notes(comparison: Comparison) -> list[str]:
    a, b, otherwise = comparison.a, comparison.b, comparison.otherwise
    if not a.errors + b.errors:
        return []
    state, other = ("are left out", "counted") if comparison.excludes_errors else ("stand", "left out")
    notes = [f"Errors: {_counts_text(comparison, a.errors, b.errors)}. Their recorded scores {state}."]
    if otherwise is None:
        return [*notes, f"With the errors {other}, there is nothing to compare."]
    result = (
        f"B − A is {size_text(otherwise.estimate.value, rate=comparison.metric.is_rate)} ({_p(otherwise)})"
    )
    if not comparison.depends_on_errors:
        return [*notes, f"With the errors {other}, {result}, and the verdict is the same."]
    if comparison.significant and not comparison.excludes_errors and not direction(otherwise):
        move = "fall" if comparison.difference.estimate.value < 0 else "rise"
        return [*notes, f"The verdict depends on them: the {move} vanishes without the errors, as {result}."]
    return [*notes, f"The verdict depends on them: with the errors {other}, {result}."]


def _how_to_settle(comparison: Comparison) -> str:
    if not (needed := comparison.seeds_needed):
        return f"A difference this small would take more than {MOST_SEEDS} seeds of each to settle."
    advice = f"If the difference is as large as it seems, about {needed} seeds of each would settle it"
    return advice + ", and it may take more problems too" * comparison.limited_by_problems + "."


def _value(rank: Rank, board: Leaderboard) -> str:
    estimate, rate = rank.estimate, board.metric.is_rate
    value = value_text(estimate and estimate.value, rate=rate) + ("" if rate else " mean reward")
    if estimate and estimate.low is not None:
        value += f" ({interval_text(estimate, rate=rate)})"
    if (seeds := len(rank.summary.side.members)) > 1:
        value += f" across {seeds} seeds"
    if errors := rank.summary.errors:
        value += f", with {count_of(errors, 'error')}{' left out' * board.excludes_errors}"
    if rate and (unknown := rank.summary.unknown - errors * board.excludes_errors) > 0:
        value += f", leaving out {count_of(unknown, 'episode')} of unknown success"
    return value


def _seeds_text(comparison: Comparison) -> str:
    in_a, in_b = comparison.seeds
    return f"{in_a} seeds of each" if in_a == in_b else f"{count_of(in_b, 'seed')} against {in_a}"


def _amount(value: float, *, rate: bool) -> str:
    return f"{round(100 * value, 1) + 0.0:.1f}".replace("-", "−") if rate else number(value)


def size_text(value: float, *, rate: bool) -> str:
    return _amount(value, rate=rate) + " points" * rate


def _p(difference: stats.Difference) -> str:
    if difference.p_value is None:
        return "not testable"
    return f"p {'' if difference.p_value < 0.001 else '= '}{p_text(difference.p_value)}"


def _names(a: Checkpoint, b: Checkpoint) -> tuple[str, str]:
    if a.run == b.run and None not in (a.step, b.step):
        return f"step {a.step}", f"step {b.step}"
    return str(a), str(b)
