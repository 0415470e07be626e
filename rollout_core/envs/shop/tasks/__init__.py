"""The seven kinds of request. A JOURNEY strings several of them together."""

from rollout_core.envs.shop.tasks.base import Task
from rollout_core.envs.shop.tasks.bundle import Bundle
from rollout_core.envs.shop.tasks.filling import Filling
from rollout_core.envs.shop.tasks.policy import PolicyQuestion
from rollout_core.envs.shop.tasks.ranking import Discovery, Substitution
from rollout_core.envs.shop.tasks.returns import Returning
from rollout_core.envs.shop.tasks.status import Status

TASKS: tuple[type[Task], ...] = (Discovery, Substitution, Filling, Returning, Status, PolicyQuestion, Bundle)
