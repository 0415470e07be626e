"""The eight environments as the registry sees them."""

from collections.abc import Mapping, Sequence
from functools import partial
from types import MappingProxyType

from rollout_core.envs.protocol import EnvSpec
from rollout_core.envs.shop.actions import action_with_calls
from rollout_core.envs.shop.axes import AXES
from rollout_core.envs.shop.briefing import JOURNEY
from rollout_core.envs.shop.catalog import standard_catalog
from rollout_core.envs.shop.environment import ShopEnvironment
from rollout_core.envs.shop.policies import POLICIES
from rollout_core.envs.shop.request import inert_axes
from rollout_core.envs.shop.tasks import TASKS
from rollout_core.envs.shop.tasks.base import Task
from rollout_core.envs.shop.tasks.retired import FIRST_TASKS


def _make(kinds: Sequence[type[Task]]) -> ShopEnvironment:
    return ShopEnvironment(kinds, standard_catalog())


def _spec(kinds: Sequence[type[Task]], first_kinds: Sequence[type[Task]]) -> EnvSpec:
    earlier = () if kinds == first_kinds else (_spec(first_kinds, first_kinds),)
    kind = kinds[0] if len(kinds) == 1 else None
    return EnvSpec(
        id=kind.id if kind else JOURNEY,
        make=partial(_make, kinds),
        description=kind.description if kind else "Journeys: several requests in turn, with changes of topic",
        axes=AXES,
        inert_axes=inert_axes(kind) if kind else (),
        policies=POLICIES,
        action_with_calls=action_with_calls,
        version=1 + len(earlier),
        earlier=earlier,
    )


SPECS: tuple[EnvSpec, ...] = (
    *(_spec([kind], [first]) for kind, first in zip(TASKS, FIRST_TASKS, strict=True)),
    _spec(TASKS, FIRST_TASKS),
)
COLLECTIONS: Mapping[str, tuple[str, ...]] = MappingProxyType(
    {f"C{size}": tuple(spec.id for spec in SPECS[:size]) for size in (1, 2, 4, 8)}
)
