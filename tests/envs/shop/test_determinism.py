import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.envs.shop.playing import IDS, SPEC, Game


def record(env_id, seed, env=None):
    games = (Game(env_id, seed, 8, env=env).play(policy) for policy in ("oracle", "heuristic", "random"))
    return json.dumps([(game.messages, game.last.reward, game.goal) for game in games])


def digest():
    text = "".join(record(env_id, seed) for env_id in IDS for seed in range(2))
    return hashlib.sha256(text.encode()).hexdigest()


def test_episodes_do_not_depend_on_string_hashing():
    """ShopRLVE's typos and the order of its details did."""
    command = [sys.executable, "-c", "from tests.envs.shop.test_determinism import digest; print(digest())"]
    for hash_seed in "12":
        environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
        output = subprocess.check_output(command, env=environment, cwd=Path(__file__).parents[3], text=True)
        assert output.strip() == digest()


def test_an_episode_leaves_nothing_behind():
    """ShopRLVE's CART left its extra variants in the catalog."""
    for env_id in IDS:
        env = SPEC[env_id].make()
        forwards = [record(env_id, seed, env) for seed in range(3)]
        assert forwards == [record(env_id, seed, env) for seed in (2, 1, 0)][::-1]


def test_threads_play_the_same_episodes():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(record, IDS, range(8))) == list(map(record, IDS, range(8)))


def test_a_negative_seed_is_another_episode():
    assert Game("PD", -5).goal != Game("PD", 5).goal


def test_reading_the_goal_or_the_oracle_changes_nothing():
    def nosy(messages, rng):
        assert watched.goal
        assert watched.env.oracle()
        return SPEC["JOURNEY"].policies["heuristic"](messages, rng)

    watched = Game("JOURNEY", 3, 12)
    assert watched.play(nosy).messages == Game("JOURNEY", 3, 12).play("heuristic").messages


def test_importing_builds_no_catalog():
    code = (
        "import sys, rollout_core.envs.shop.catalog as c;"
        "print(c.standard_catalog.cache_info().currsize, 'numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["0", "False"]
