"""The tasks of reasoning-gym, each one question and one answer. Curriculum levels are the difficulty."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from rollout_core.envs.adapters.evaluated_answers import is_safe_to_score
from rollout_core.envs.protocol import Axis, EnvSpec, StepResult
from rollout_core.episode import Message
from rollout_core.errors import UsageError

_INSTRUCTION = Message("system", "Solve the problem. Put your final answer between <answer> and </answer>.")


def load_specs() -> list[EnvSpec]:
    try:
        from reasoning_gym import factory
    except ImportError as error:
        raise UsageError(f"it needs `pip install reasoning-gym` ({error})") from error
    # A composite has no questions until it is given other tasks to mix.
    return [_spec(factory, name) for name in sorted(factory.DATASETS) if name != "composite"]


def _spec(factory: Any, name: str) -> EnvSpec:
    attributes = factory.create_curriculum(name).attributes.values() if factory.has_curriculum(name) else ()
    return EnvSpec(
        id=f"reasoning_gym/{name}",
        make=partial(_make, factory, name),
        description=(factory.DATASETS[name][0].__doc__ or "").strip().partition("\n")[0],
        axes=[_axis(item) for item in attributes if all(isinstance(x, int | float) for x in item.levels)],
        max_difficulty=max((len(item.levels) for item in attributes), default=1) - 1,
    )


def _axis(attribute: Any) -> Axis:
    levels = [int(value) if isinstance(value, bool) else value for value in attribute.levels]
    # An attribute that always spans two levels reaches up to the next one.
    ahead = int(getattr(attribute, "ensure_interval", False))
    values = [levels[min(level + ahead, len(levels) - 1)] for level in range(len(levels))]
    ranged = hasattr(attribute, "upper_field_name")
    return Axis(
        name=attribute.name,
        at=lambda d: values[min(d, len(values) - 1)],
        formula=("up to " if ranged else "") + ", ".join(map(str, values)),
        governs=attribute.description or "",
    )


def _make(factory: Any, name: str) -> "ReasoningTask":
    # Some tasks can check an answer but do not supply one.
    answer = factory.create_dataset(name, seed=0, size=1)[0]["answer"]
    return ReasoningTask(factory, name) if answer is None else ReasoningTaskWithAnswer(factory, name)


class ReasoningTask:
    def __init__(self, factory: Any, name: str) -> None:
        self._factory = factory
        self._name = name
        # Some tasks take 50 ms to generate, and an audit plays each problem with several policies.
        self._draw = lru_cache(maxsize=1024)(self._generate)

    def reset(self, *, seed: int, difficulty: int, axes: Mapping[str, float]) -> Sequence[Message]:
        self._dataset, self._entry = self._draw(seed, difficulty)
        return _INSTRUCTION, Message("user", self._entry["question"])

    def _generate(self, seed: int, difficulty: int) -> tuple[Any, Any]:
        dataset_class, config_class = self._factory.DATASETS[self._name]
        settings = {"seed": seed, "size": 1}
        if self._factory.has_curriculum(self._name):
            curriculum = self._factory.create_curriculum(self._name)
            curriculum.set_global_level(difficulty)
            config = curriculum.generate_configuration(defaults=settings)
        else:
            config = config_class(**settings)
        dataset = dataset_class(config=config)
        return dataset, dataset[0]

    def step(self, action: str) -> StepResult:
        before, closed, _ = action.rpartition("</answer>")
        _, opened, answer = before.rpartition("<answer>")
        tagged = bool(opened and closed)
        # Untagged text is scored whole, so that junk policies reach the task's own scorer too.
        given = answer if tagged else action
        reward = self._score(given.strip())
        if reward < 1 and given != given.strip():
            # In a few tasks the blanks around the answer are part of it.
            reward = max(reward, self._score(given))
        return StepResult(
            reward=reward, terminated=True, success=reward >= 1, valid=tagged, reason="answered"
        )

    def _score(self, answer: str) -> float:
        """What may be code is scored as any other text that the task cannot read."""
        harmless = answer if is_safe_to_score(self._name, answer) else "?"
        score: float = self._dataset.score_answer(harmless, self._entry)
        return score

    def goal(self) -> Mapping[str, Any]:
        return {"answer": self._entry["answer"]}


class ReasoningTaskWithAnswer(ReasoningTask):
    def oracle(self) -> str:
        return f"<answer>{self._entry['answer']}</answer>"
