"""What an environment must offer to be probed. Nothing here knows any particular task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, Protocol, runtime_checkable

from rollout_core.episode import Message, ToolCall


@dataclass(frozen=True, kw_only=True)
class Axis:
    """One way in which a task gets harder."""

    name: str
    at: Callable[[int], float]  # its value at a difficulty; an int for an axis that counts things
    formula: str = ""
    governs: str = ""
    bounds: tuple[float, float] | None = None  # the values an override may take; None forbids overrides


@dataclass(frozen=True, kw_only=True)
class StepResult:
    messages: Sequence[Message] = ()  # what the policy sees next: tool results, then the user or the state
    reward: float = 0.0  # of this step alone; an episode's reward is the sum
    terminated: bool = False  # the task ended
    truncated: bool = False  # a limit ended it
    success: bool | None = None  # set on the last step
    valid: bool = True  # the action was well formed
    tool_calls: Sequence[ToolCall] = ()  # the calls found in the action
    reason: str | None = None  # why the episode ended
    parts: Mapping[str, float] = field(default_factory=dict)  # named parts of the reward


class Environment(Protocol):
    def reset(self, *, seed: int, difficulty: int, axes: Mapping[str, float]) -> Sequence[Message]:
        """Start an episode and return its opening messages.

        `axes` has a value for each of the spec's axes: that of `difficulty`, or the user's override.
        Equal arguments must give an equal episode, whatever was played before.
        """

    def step(self, action: str) -> StepResult:
        """Play the model's text. No text, however malformed, may raise."""


@runtime_checkable
class HasOracle(Protocol):
    def oracle(self) -> str:
        """The next action of a player who knows the goal. It is played through `step` like any other."""


@runtime_checkable
class HasGoal(Protocol):
    def goal(self) -> Mapping[str, Any]:
        """What the policy cannot see, as JSON values, for people who read the episode."""


@runtime_checkable
class HasClose(Protocol):
    def close(self) -> None:
        """Free what the instance holds, such as a sandbox. Called once, after its last episode."""


# A policy sees the conversation so far, its own actions included as assistant messages, and nothing else.
Policy = Callable[[Sequence[Message], Random], str]


@dataclass(frozen=True, kw_only=True)
class EnvSpec:
    id: str
    make: Callable[[], Environment]  # one instance plays many episodes, one after another
    description: str = ""
    axes: Sequence[Axis] = ()
    inert_axes: Sequence[str] = ()  # axes of its family that by design do not apply to it
    policies: Mapping[str, Policy] = field(default_factory=dict)  # any of empty, random and heuristic
    chance: float = 0.15  # the success rate that junk may reach without being a finding
    max_difficulty: int | None = None
    version: int = 1  # raised when a seed comes to mean another episode
    # Whether a model's reasoning belongs in the action, in <think> tags. None: if the opening mentions them.
    think_tags: bool | None = None
    # The action for a model's text and its native tool calls. None adds each call in <tool_call> tags.
    action_with_calls: Callable[[str, Sequence[ToolCall]], str] | None = None
    earlier: Sequence["EnvSpec"] = ()  # its former versions, with which old probes replay
