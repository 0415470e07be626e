"""What stands above a transcript: which episode it is, how it ended, and what it was meant to achieve."""

import functools
import json
from collections.abc import Mapping
from typing import Any

from rollout_core.dataproto import plain
from rollout_core.episode import Episode
from rollout_core.text import count_of, number, shorten
from rollout_core.transcript.markup import element, fold, label, verbatim
from rollout_core.values import as_mapping, scalar_fields

# Fields that explain an outcome, under the names that the formats give them.
_EXPLAINING = (
    ("Task", ("task_name", "instance_id")),
    ("Error", ("error",)),
    ("Refused action", ("refused_action",)),
    ("Ended by", ("reason", "termination_reason", "stop_condition", "info.exit_status", "limit.type")),
    ("Reward parts", ("parts", "reward_breakdown")),
    ("Reward fields", ()),
    ("Hidden goal", ("goal", "hidden_goal", "task.user_scenario.instructions")),
    ("Expected", ("gts", "ground_truth", "reward_model.ground_truth", "info.task.actions")),
    ("Extracted answer", ("extracted_answer",)),
    ("Field “answer”", ("answer",)),  # the expected one in most dumps, and the model's in some
    ("Scorers", ("scorer",)),
    ("Explanation", ("explanation",)),
    ("Patch", ("info.submission", "test_result.git_patch")),
)
_LONGEST_LINE = 160
_LONGEST_VALUE = 20_000


@functools.lru_cache(maxsize=2**10)  # a list repeats a few values, and rounding is slow
def short_number(value: float | None) -> str:
    """`text.number` without its trailing zeros."""
    text = number(value)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def outcome_html(success: bool | None, *, words: bool = True, title: str = "") -> str:
    kind, sign = {True: ("success", "✓"), False: ("failure", "✗"), None: ("unknown", "?")}[success]
    name = "Outcome unknown" if success is None else kind.title()
    text = f"{sign} {name}" if words else sign
    return element(f"ep-outcome ep-{kind}", text, tag="span", title=title or name)


def header_html(episode: Episode, rule: str = "", *, partial: bool = False) -> str:
    """`rule` says in words how success was decided, and `partial` that the episode's checkpoint is."""
    source = {"inferred": "(inferred)", "rule": "(by your rule)"}.get(episode.success_source or "")
    figures = [f"reward <b>{short_number(episode.reward)}</b>"]
    if episode.score is not None and short_number(episode.score) != short_number(episode.reward):
        about = "What the trainer saw, penalties and normalisation included"
        figures.append(element("", f"score <b>{short_number(episode.score)}</b>", tag="span", title=about))
    if episode.turns is not None:
        figures.append(count_of(episode.turns, "turn"))
    if invalid := sum(turn.valid is False for turn in episode.turn_records):
        figures.append(element("ep-bad", f"{invalid:,} invalid", tag="span"))
    if episode.error is not None:
        figures.insert(0, error_html(episode.error))
    if episode.truncated:
        about = "A limit on length or turns ended it"
        figures.append(element("ep-chip ep-warning", "cut short", tag="span", title=about))
    step = None if episode.step is None else f"step {episode.step}"
    place = " · ".join(filter(None, [episode.run, step, episode.env]))
    name = f"{episode.dump}:{episode.index}"
    return element(
        "ep-header",
        element(
            "ep-verdict",
            outcome_html(episode.success, title=rule and f"Success is {rule}"),
            *(f"<span>{part}</span>" for part in filter(None, [source, *figures])),
        ),
        element(
            "ep-place",
            f"<span><b>#{episode.index}</b> {label(place)}</span>",
            partial_html() * partial,
            element("ep-file", label(episode.dump), tag="span", title=name),
        ),
    )


def error_html(about: str = "Something went wrong around the model, such as a time-out") -> str:
    return element("ep-chip ep-warning", "error", tag="span", title=shorten(about, _LONGEST_LINE))


def partial_html() -> str:
    about = "This checkpoint has far fewer episodes than its run's others"
    return element("ep-chip ep-warning", "partial", tag="span", title=about)


def explanation_html(episode: Episode) -> str:
    own = {"Error": episode.error, "Expected": episode.expected, "Reward fields": _reward_fields(episode)}
    rows = []
    for title, names in _EXPLAINING:
        values = [plain(_nested(episode.fields, name), max_items=2000) for name in names]
        value = next((value for value in [own.get(title), *values] if value not in (None, "", {}, [])), None)
        repeated = names == ("answer",) and episode.expected is not None and str(value) == episode.expected
        needless = (title == "Error" and value is False) or (
            title == "Scorers" and len(as_mapping(value)) < 2
        )
        if value is not None and not (repeated or needless):
            rows.append(f"<dt>{title}</dt><dd>{_value_html(value)}</dd>")
    return element("ep-explanation", *rows, tag="dl") if rows else ""


def _reward_fields(episode: Episode) -> dict[str, Any]:
    """The numbers among its fields that are named as rewards, such as those of each reward function."""
    return {
        name: value
        for name, value in scalar_fields(episode.fields).items()
        if "reward" in name.partition(".")[0].lower()
        and not name.startswith(("reward_model", "reward_breakdown"))
        and name not in ("reward", "total_reward")
        and isinstance(value, int | float)
    }


def value_line(value: Any) -> str:
    """A plain value in brief; a mapping as its names and values."""
    if isinstance(value, dict):
        return " · ".join(f"{name} {_brief(item)}" for name, item in value.items())
    return _brief(value)


def _brief(value: Any) -> str:
    if isinstance(value, float):
        return short_number(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _nested(fields: Mapping[str, Any], name: str) -> Any:
    value: Any = dict(fields)
    for key in name.split("."):
        value = as_mapping(value).get(key)
    return value


def _value_html(value: Any) -> str:
    line = value_line(value)
    if len(line) <= _LONGEST_LINE:
        return element("ep-text", verbatim(line))
    whole = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
    body = element("ep-text ep-aligned", verbatim(shorten(whole, _LONGEST_VALUE)))
    return fold(element("ep-preview", label(shorten(line, _LONGEST_LINE)), tag="span"), body)
