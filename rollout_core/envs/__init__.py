"""The environment protocol. Everything else in this package is internal."""

from rollout_core.envs.protocol import Axis, Environment, EnvSpec, StepResult
from rollout_core.episode import Message, ToolCall

__all__ = ["Axis", "EnvSpec", "Environment", "Message", "StepResult", "ToolCall"]
