"""Harbor's jobs, as for Terminal-Bench 2. A trial's folder is one episode, and the job is one dump."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Fault
from rollout_core.formats.atif import CONTINUATIONS, Trajectory, file_within
from rollout_core.formats.dialects.atif_steps import step_tokens
from rollout_core.formats.dialects.chat import as_text, model_turns
from rollout_core.formats.endings import error_text
from rollout_core.formats.format import EpisodeFiles, Format, SideFile
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source
from rollout_core.storage import StoredPath
from rollout_core.text import count_of
from rollout_core.values import as_label, as_list, as_mapping, as_step, digest, without

_RESULT = r"/result\.json$"
_TRIAL_FOLDER = r"__[0-9A-Za-z]{7}"
_OF_THE_JOB = b'"n_total_trials"'
_NOT_THE_JOB = rb"\A(?!.*%b)" % _OF_THE_JOB
_LIMITS = frozenset(
    """AgentTimeoutError ContextLengthExceededError ContextWindowExceededError OutputLengthExceededError
    OutputTokenExceededError""".split()  # noqa: SIM905
)


def _is_episode(row: Row) -> bool:
    return "task_name" in row and "trial_name" in row


def _read(source: Source) -> Iterator[Episode]:
    trials, ungraded = Counter[str](), 0
    if source.only_run:
        source.notes.placement = Placement(name=source.only_run)
    for place, row in source.rows(_is_episode):
        agent = _agent(row)
        trials[agent] += 1
        if source.only_run in (None, agent):
            episode = _episode(source, row, source.file_at(place).beside("."))
            episode.run, episode.rows = agent, (place,)
            ungraded += episode.score is None
            yield episode
    source.notes.runs = list(trials)
    if ungraded:
        source.notes.remark(
            f"The mean and the success rate leave out {count_of(ungraded, 'trial')} without a reward. "
            "Harbor's own mean counts such a trial as 0."
        )
    if source.is_whole and source.container.kind == "folder":
        source.notes.faults += _why_incomplete(source, trials.total())


def _why_incomplete(source: Source, count: int) -> list[Fault]:
    job = source.side_object(StoredPath(source.file.store, source.path / "result.json"))
    planned = as_step(job.get("n_total_trials")) or 0
    if job.get("finished_at") or count >= planned:
        return []
    cause = f"the job is still running, or was stopped: {count:,} of {planned:,} trials have a result"
    return [Fault(cause, truncated=True)]


def _episode(source: Source, row: Row, trial: StoredPath) -> Episode:
    stages = list(map(as_mapping, as_list(row.get("step_results"))))  # of a task that is set in several steps
    trajectory = Trajectory(source)
    for folder in ["", *(f"steps/{as_text(stage.get('step_name'))}/" for stage in stages)]:
        if file := file_within(trial, f"{folder}agent/trajectory.json"):
            trajectory.add_file(file)
    exceptions = [as_mapping(part.get("exception_info")) for part in [row, *stages]]
    exception = next(filter(None, exceptions), {})
    kind, said = as_text(exception.get("exception_type")), as_text(exception.get("exception_message"))
    rewards, env = (
        as_mapping(as_mapping(row.get("verifier_result")).get("rewards")),
        as_label(row.get("source")),
    )
    usage = without(as_mapping(row.get("agent_result")), "rollout_details")
    return Episode(
        env=env,
        problem=digest("harbor", env or "", as_text(row["task_name"])),
        score=_score(source, rewards),
        error=error_text(": ".join(filter(None, [kind, said]))),
        truncated=True if kind in _LIMITS else None if exception else False,
        turns=model_turns(trajectory.messages) if trajectory.steps else None,
        messages=trajectory.messages,
        tokens=step_tokens(trajectory.steps) if source.detailed else None,
        fields={"rewards": rewards} | row | {"agent_result": usage, "final_metrics": trajectory.totals},
    )


def _score(source: Source, rewards: Mapping[str, Any]) -> float | None:
    name = "reward" if "reward" in rewards else next(iter(rewards), "")
    if len(rewards) > 1:
        source.notes.remark(
            f"The score is rewards.{name}. The verifier's other rewards are fields beside it."
        )
    return source.notes.number(rewards, name)


def _agent(row: Row) -> str:
    """One job may try several agents and models. The settings name them even where the trial failed early."""
    settings = as_mapping(as_mapping(row.get("config")).get("agent"))
    agent = as_mapping(row.get("agent_info"))
    name = settings.get("name") or agent.get("name")
    model = settings.get("model_name") or as_mapping(agent.get("model_info")).get("name")
    return "/".join(filter(None, [as_label(name), as_label(model)])) or "unnamed"


FORMAT = Format(
    "harbor",
    lambda source: source.mostly(_is_episode),
    _read,
    priority=60,
    episode_files=(
        EpisodeFiles(_TRIAL_FOLDER + _RESULT, head=_NOT_THE_JOB, in_subfolders=True),  # even a damaged one
        EpisodeFiles(_RESULT, head=_NOT_THE_JOB + rb'(?=.*"task_name").*"trial_name"', in_subfolders=True),
    ),
    consults=(
        SideFile(_RESULT, "../result.json"),
        *(SideFile(_RESULT, f"agent/{name}") for name in ["trajectory.json", *CONTINUATIONS]),
    ),
    ignores=(
        SideFile(_RESULT, head=_OF_THE_JOB),
        # What a trial that has no result yet has logged so far.
        SideFile(rf"^(.*{_TRIAL_FOLDER})/(agent|user-agent|verifier|artifacts|steps)/", r"\1/config.json"),
    ),
)
