"""What a check says of a judge, in the same words on the page and in the terminal."""

from rollout_core.analysis.judge_check import JudgeCheck
from rollout_core.analysis.scanned import ScanStanding
from rollout_core.stats import Estimate
from rollout_core.text import UNKNOWN, count_of, percent


def interval_words(estimate: Estimate | None) -> str:
    if estimate is None or estimate.low is None:
        return UNKNOWN
    return f"{percent(estimate.low)} to {percent(estimate.high)}"


def check_sentences(check: JudgeCheck) -> list[str]:
    if check.errors is None or check.judged is None:
        return []
    errors = check.errors
    precision, recall, corrected = (
        f"{percent(estimate.value)} ({interval_words(estimate)})" if estimate else "unknown"
        for estimate in (errors.precision, errors.recall, errors.corrected)
    )
    return [
        f"Against {count_of(len(check.counted), 'label')}, the judge's precision is {precision} "
        f"and its recall {recall}.",
        f"Over the {count_of(len(check.frame), 'episode')} that those were drawn from, its rate of "
        f"{percent(check.judged.value)} is corrected to {corrected}.",
    ]


def unanswered_doubt(standing: ScanStanding) -> list[str]:
    """A check draws only from the judge's answers, and a judge may duck the very cases that matter."""
    errors = standing.check and standing.check.errors
    if not errors or not standing.unanswered:
        return []
    asked = standing.statuses.total()
    true = errors.corrected.value * standing.statuses["answered"]
    at_most = true + standing.unanswered
    found = true * errors.recall.value if errors.recall else 0.0
    return [
        f"The judge gave no answer on {standing.unanswered:,} of {count_of(asked, 'episode')}, which these "
        f"figures leave out. If all of those are true cases, the rate is {percent(at_most / asked)} and the "
        f"recall {percent(found / at_most)}."
    ]
