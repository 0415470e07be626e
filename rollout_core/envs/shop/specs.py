"""The eight environments as the registry sees them."""

from collections.abc import Mapping
from functools import partial
from types import MappingProxyType

from rollout_core.envs.protocol import EnvSpec
from rollout_core.envs.shop.axes import AXES
from rollout_core.envs.shop.briefing import JOURNEY
from rollout_core.envs.shop.catalog import standard_catalog
from rollout_core.envs.shop.environment import ShopEnvironment
from rollout_core.envs.shop.policies import POLICIES
from rollout_core.envs.shop.request import inert_axes
from rollout_core.envs.shop.tasks import TASKS
from rollout_core.envs.shop.tasks.base import Task


def _make(kind: type[Task] | None) -> ShopEnvironment:
    return ShopEnvironment(kind, standard_catalog())


def _spec(kind: type[Task] | None) -> EnvSpec:
    return EnvSpec(
        id=kind.id if kind else JOURNEY,
        make=partial(_make, kind),
        description=kind.description if kind else "Journeys: several requests in turn, with changes of topic",
        axes=AXES,
        inert_axes=inert_axes(kind) if kind else (),
        policies=POLICIES,
    )


SPECS: tuple[EnvSpec, ...] = tuple(map(_spec, (*TASKS, None)))
COLLECTIONS: Mapping[str, tuple[str, ...]] = MappingProxyType(
    {f"C{size}": tuple(spec.id for spec in SPECS[:size]) for size in (1, 2, 4, 8)}
)
