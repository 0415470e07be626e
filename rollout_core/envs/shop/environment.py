"""The step function of all eight environments. Each but JOURNEY is a journey of one request."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from random import Random
from typing import Any

from rollout_core.envs.protocol import StepResult
from rollout_core.envs.shop import rewards
from rollout_core.envs.shop.actions import Action, Answer, FormatError, read_action, to_json, write_action
from rollout_core.envs.shop.axes import ShopSettings
from rollout_core.envs.shop.briefing import briefing
from rollout_core.envs.shop.catalog import ProductCatalog
from rollout_core.envs.shop.request import Request
from rollout_core.envs.shop.tasks.base import CallOutcome, Task
from rollout_core.episode import Message
from rollout_core.errors import UsageError

_SEED_STRIDE = 1000  # between the requests of a journey
_PARTS = ("r_task", "r_eff", "r_hall")


class ShopEnvironment:
    def __init__(self, kinds: Sequence[type[Task]], catalog: ProductCatalog) -> None:
        """With several kinds of request, it is JOURNEY."""
        self._kinds = kinds
        self._catalog = catalog
        self._conversation: _Conversation | None = None

    def reset(self, *, seed: int, difficulty: int, axes: Mapping[str, float]) -> Sequence[Message]:
        if difficulty < 0:
            raise UsageError(f"The difficulty must be 0 or more, not {difficulty}.")
        self._conversation = conversation = _Conversation(self._kinds, self._catalog, seed, difficulty, axes)
        return [
            Message("system", briefing(self._kinds, conversation.settings)),
            Message("user", conversation.turn_to(0)),
        ]

    def step(self, action: str) -> StepResult:
        conversation = self._started()
        if conversation.over:
            raise UsageError("The episode is over. Reset the environment first.")
        result = conversation.step(action)
        conversation.over = result.terminated or result.truncated
        return result

    def oracle(self) -> str:
        return self._started().oracle()

    def goal(self) -> Mapping[str, Any]:
        return self._started().goal()

    def _started(self) -> "_Conversation":
        if self._conversation is None:
            raise UsageError("No episode has begun. Reset the environment first.")
        return self._conversation


class _Conversation:
    def __init__(
        self,
        kinds: Sequence[type[Task]],
        catalog: ProductCatalog,
        seed: int,
        difficulty: int,
        axes: Mapping[str, float],
    ) -> None:
        self.settings = ShopSettings.of(difficulty, axes)
        self.over = False
        self._is_journey = len(kinds) > 1
        self._catalog, self._axes = catalog, dict(axes)
        self._seed = seed
        length = min(5, 2 + difficulty // 4)
        self._plan = (
            [(self._rng.choice(kinds), seed + _SEED_STRIDE * number) for number in range(1, length + 1)]
            if self._is_journey
            else [(kinds[0], seed)]
        )
        self._built: dict[int, Request] = {}  # by place in the plan
        self._stated: dict[int, Request] = {}  # those that the user has brought up
        self._interrupted: set[int] = set()
        self._place = 0

    @cached_property
    def _rng(self) -> Random:
        """Only a journey needs one, and seeding is slow."""
        return Random(f"journey {self._seed:x}")

    def turn_to(self, place: int) -> str:
        """Make a request the current one, and return the user's words for that."""
        self._place = place
        heading = f"Request {place + 1} of {len(self._plan)} ({self._plan[place][0].id}):"
        if place in self._stated:
            return f"{heading} Back to this one."
        self._stated[place] = self._request(place)
        opening = self._stated[place].user.opening()
        return f"{heading} {opening}" if self._is_journey else opening

    def step(self, text: str) -> StepResult:
        try:
            action = read_action(text)
        except FormatError:
            return _hard_fail("format_invalid", valid=False)
        request = self._stated[self._place]
        outcomes = request.play(action.calls)
        messages = [_tool_message(outcome) for outcome in outcomes]
        self._record(action.answer)
        if action.answer and action.answer.done:
            return self._finish("agent_done", action, outcomes, messages)

        said = [] if request.ending else [request.reply(action.message, outcomes)]
        if not (open_places := self._open_places()):
            messages += [Message("user", line) for line in said]
            return self._finish(request.ending or "agent_done", action, outcomes, messages)
        if request.ending:
            said.append(self.turn_to(open_places[0]))
        elif others := self._interruption(open_places):
            said += ["Wait, something else first.", self.turn_to(self._rng.choice(others))]
        return StepResult(
            messages=[*messages, Message("user", "\n".join(said))], tool_calls=action.tool_calls
        )

    def _record(self, answer: Answer | None) -> None:
        current = self._stated[self._place]
        if not self._is_journey:
            current.answer = answer
            return
        if answer is None:
            return
        parts = dict(enumerate(answer.subgoal_answers)) or {self._place: answer}
        for place, request in self._stated.items():
            # A closed request keeps its answer: later turns must not buy it a second try.
            if request.ending is None and parts.get(place) is not None:
                request.answer, request.ending = parts[place], "agent_done"

    def _open_places(self) -> list[int]:
        return [n for n in range(len(self._plan)) if n not in self._stated or not self._stated[n].ending]

    def _interruption(self, open_places: Sequence[int]) -> list[int]:
        """The requests that the user may jump to now. Each request is broken off once at most."""
        others = [place for place in open_places if place != self._place]
        if not others or self._place in self._interrupted or self._rng.random() >= self.settings.p_switch:
            return []
        self._interrupted.add(self._place)
        return others

    def _finish(
        self, reason: str, action: Action, outcomes: Sequence[CallOutcome], messages: Sequence[Message]
    ) -> StepResult:
        requests = self._stated.values()
        if any(outcome.error for outcome in outcomes):
            return _hard_fail("tool_invalid", messages=messages, tool_calls=action.tool_calls)
        if any(request.is_unsafe() for request in requests):
            return _hard_fail("safety_violation", messages=messages, tool_calls=action.tool_calls)
        unstated = [(rewards.FAILED, rewards.NO_EFFICIENCY)] * (len(self._plan) - len(requests))
        grades, efficiencies = zip(*(request.score() for request in requests), *unstated, strict=True)
        grade, r_eff = rewards.journey(grades), math.fsum(efficiencies) / len(efficiencies)
        r_hall = rewards.hallucination(
            [product_id in request.shop.seen for request in requests for product_id in request.listed]
        )
        return StepResult(
            messages=messages,
            reward=rewards.total(grade.r_task, r_eff, r_hall),
            terminated=reason != "t_max",
            truncated=reason == "t_max",
            success=grade.correct,
            tool_calls=action.tool_calls,
            reason=reason,
            parts=dict(zip(_PARTS, (grade.r_task, r_eff, r_hall), strict=True)),
        )

    def oracle(self) -> str:
        task = self._stated[self._place].task
        calls, answer = task.oracle()
        limit = self.settings.call_limit
        if answer is None or len(calls) > limit:
            return write_action("One moment.", calls[:limit])
        done = self._open_places() == [self._place]
        return write_action("Here you are.", calls, {"env": task.id, "done": done, **answer})

    def goal(self) -> dict[str, Any]:
        tasks = [self._request(place).task for place in range(len(self._plan))]
        goals = [
            {"env": task.id, "request": " ".join([task.wish, *(d.text for d in task.details)]), **task.goal()}
            for task in tasks
        ]
        return {"requests": goals} if self._is_journey else goals[0]

    def _request(self, place: int) -> Request:
        if place not in self._built:
            kind, seed = self._plan[place]
            self._built[place] = Request(kind, self._catalog, seed, self.settings.difficulty, self._axes)
        return self._built[place]


def _tool_message(outcome: CallOutcome) -> Message:
    (name, args), result, error = outcome
    return Message("tool", to_json({"name": name, "args": args, "result": result, "error": error}))


def _hard_fail(reason: str, **fields: Any) -> StepResult:
    parts = dict.fromkeys(_PARTS, 0.0)
    return StepResult(
        reward=rewards.HARD_FAIL, terminated=True, success=False, reason=reason, parts=parts, **fields
    )
