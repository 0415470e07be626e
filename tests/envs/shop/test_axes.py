import csv

import pytest

from rollout_core.envs.shop import AXES, COLLECTIONS, SPECS
from tests.envs.shop.playing import IDS, SPEC, Game


def test_axes_equal_the_original_table(corpus):
    with (corpus / "shop" / "difficulty.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 31
    for row in rows:
        d = int(row.pop("d"))
        assert [axis.name for axis in AXES] == list(row)
        assert [axis.at(d) for axis in AXES] == pytest.approx(
            [float(value) for value in row.values()], abs=1e-12
        )


def test_collections_grow_in_order():
    everything = ("PD", "SUB", "CART", "RETURN", "STATUS", "POLICY", "BUNDLE", "JOURNEY")
    assert dict(COLLECTIONS) == {"C1": ("PD",), "C2": ("PD", "SUB"), "C4": everything[:4], "C8": everything}


def transcripts(env_id, **overrides):
    """Without the system message, which quotes some axes whether or not they act."""

    def stall(messages, rng):
        return '{"assistant_message": "Hm."}'

    for seed in range(8):
        for policy in ("heuristic", "random", stall):
            yield Game(env_id, seed, 6, **overrides).play(policy).messages[1:]
    game = Game(env_id, 0, 6, **overrides)
    game.say("Hm.", ("datetime.now", {}), ("datetime.now", {}))
    yield game.messages[1:]


@pytest.mark.parametrize("env_id", IDS)
def test_an_axis_acts_unless_it_is_declared_inert(env_id):
    """ShopRLVE's p_switch, top_k and p_oos did nothing."""
    inert = {
        axis.name
        for axis in AXES
        if all(
            low == high
            for low, high in zip(
                *(transcripts(env_id, **{axis.name: end}) for end in axis.bounds), strict=True
            )
        )
    }
    assert inert == set(SPEC[env_id].inert_axes)


def test_no_axis_is_inert_everywhere():
    assert not set.intersection(*(set(spec.inert_axes) for spec in SPECS))
