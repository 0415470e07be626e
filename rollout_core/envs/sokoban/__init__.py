"""A small Sokoban whose every puzzle can be solved within its turn limit."""

from rollout_core.envs.protocol import Axis, EnvSpec
from rollout_core.envs.sokoban.game import Sokoban
from rollout_core.envs.sokoban.policies import give_up, push_greedily, wander

SPEC = EnvSpec(
    id="Sokoban",
    make=Sokoban,
    description="Push every box onto a target.",
    axes=(
        Axis(
            name="size",
            at=lambda d: min(8, 4 + (d + 1) // 3),
            formula="min(8, 4 + ⌊(d+1)/3⌋)",
            governs="side of the room, inside its walls",
            bounds=(4, 10),
        ),
        Axis(
            name="boxes",
            at=lambda d: min(4, 1 + d // 4),
            formula="min(4, 1 + ⌊d/4⌋)",
            governs="boxes to place",
            bounds=(1, 4),
        ),
        Axis(
            name="pulls",
            at=lambda d: min(6, 2 + d // 3),
            formula="min(6, 2 + ⌊d/3⌋)",
            governs="furthest that a box starts from its target",
            bounds=(1, 8),
        ),
        Axis(
            name="p_wall",
            at=lambda d: min(20, 2 * d) / 100,
            formula="min(0.2, 0.02d)",
            governs="chance that a cell of the room is a wall",
            bounds=(0.0, 0.3),
        ),
        Axis(
            name="spare_turns",
            at=lambda d: max(1, 3 - d // 5),
            formula="max(1, 3 − ⌊d/5⌋)",
            governs="turns beyond those that the known solution takes",
            bounds=(0, 10),
        ),
    ),
    policies={"empty": give_up, "random": wander, "heuristic": push_greedily},
)
