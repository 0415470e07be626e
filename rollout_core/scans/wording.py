"""What a check says of a judge, in the same words on the page and in the terminal."""

from rollout_core.analysis.judge_check import JudgeCheck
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
