"""Inspect's scores as numbers, and which of a task's scorers stands for the episode."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rollout_core.containers.container import Row
from rollout_core.formats.dialects.chat import as_text
from rollout_core.values import as_list, as_mapping, as_number

PARTLY_RIGHT = "P"
_GRADES = {"C": 1.0, PARTLY_RIGHT: 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "no": 0.0}


class Scorer(NamedTuple):
    name: str
    part: str | None = None  # the key to use, where the scorer's value is an object

    def __str__(self) -> str:
        return self.name if self.part is None else f"{self.name}.{self.part}"

    def score_in(self, sample: Row) -> Mapping[str, Any]:
        return as_mapping(_scores(sample).get(self.name))

    def value_in(self, sample: Row) -> Any:
        value = self.score_in(sample).get("value")
        return value.get(self.part) if isinstance(value, dict) else value


def graded(value: Any) -> Any:
    """A grade as its number. Any other value stays as it is."""
    return _GRADES.get(value, _WORDS.get(value.lower(), value)) if isinstance(value, str) else value


def numbers_by_scorer(sample: Row) -> dict[str, Any]:
    numbers: dict[str, Any] = {}
    for name, score in _scores(sample).items():
        value = as_mapping(score).get("value")
        if isinstance(value, dict):
            numbers[name] = {part: as_number(graded(item)) for part, item in value.items()}
        else:
            numbers[name] = as_number(graded(value))
    return numbers


def scorers_in(samples: Sequence[Row]) -> list[Scorer]:
    """Those that give numbers come first."""
    gives_numbers: dict[Scorer, bool] = {}
    for sample in samples:
        for name, number in numbers_by_scorer(sample).items():
            for part, item in number.items() if isinstance(number, dict) else [(None, number)]:
                scorer = Scorer(name, part)
                gives_numbers[scorer] = gives_numbers.get(scorer, False) or item is not None
    return sorted(gives_numbers, key=lambda scorer: not gives_numbers[scorer])


def leading_scorer(header: Row, samples: Sequence[Row]) -> Scorer | None:
    """The one whose figure Inspect itself shows for the log: the task's headline, or else the first."""
    results, task = as_mapping(header.get("results")), as_mapping(header.get("eval"))
    headlines = map(as_mapping, [results.get("headline"), task.get("headline_metric")])
    named = [(headline.get("scorer"), headline.get("score")) for headline in headlines if headline]
    named += [(total.get("scorer", total.get("name")), total.get("name")) for total in _totals(header)]
    named += [(as_mapping(scorer).get("name"), None) for scorer in as_list(task.get("scorers"))]
    found = scorers_in(samples)
    for name, part in named:
        fitting = [scorer for scorer in found if scorer.name == name or (not name and scorer.part == part)]
        if fitting and (name or part):
            return next((scorer for scorer in fitting if scorer.part == part), fitting[0])
    return next(iter(found), None)


def own_mean(header: Row, scorer: Scorer) -> float | None:
    """The accuracy or mean that the log's header gives for a scorer."""
    for total in _totals(header):
        if as_text(total.get("name")) == (scorer.part or scorer.name):
            metrics = as_mapping(total.get("metrics"))
            return as_number(as_mapping(metrics.get("accuracy", metrics.get("mean"))).get("value"))
    return None


def _totals(header: Row) -> list[Mapping[str, Any]]:
    return list(map(as_mapping, as_list(as_mapping(header.get("results")).get("scores"))))


def _scores(sample: Row) -> Mapping[str, Any]:
    """The earliest logs have one `score` without a name."""
    return as_mapping(sample.get("scores")) or ({"score": sample["score"]} if sample.get("score") else {})
