"""Against a stand-in with the original's interface, which objects if a precaution is missed."""

import json
import sys
from types import ModuleType, SimpleNamespace

import pytest

from rollout_core.envs import shop
from rollout_core.envs.adapters.shop_original import CLASSES
from rollout_core.envs.registry import load_registry
from rollout_core.probe.batch import run_probe
from rollout_core.probe.plan import Probe
from rollout_core.probe.replay import replay
from rollout_core.probe.rows import to_row
from tests.support.workers import without_workers  # noqa: F401

pytestmark = pytest.mark.usefixtures("without_workers")


class StandIn:
    dump_dir = "debug_dumps"
    card_keys = ("price", "brand")

    def __init__(self, collection="C1", catalog=None, config=None, seed=42):
        assert collection == "C8"
        assert config["embedding_debug"]

    def reset(self, env_id=None, difficulty=None, seed=None):
        assert self.dump_dir == ""
        if backend := sys.modules.get("ecom_rlve.simulator.llm_backend"):
            assert backend._ollama_generate("prompt", timeout=30) is None
        self.seed, self.history = seed, []
        self.chat = [{"role": "user", "content": f"{env_id} at {difficulty}, seed {seed}"}]
        return SimpleNamespace(conversation=list(self.chat), tool_results=[])

    def step(self, text):
        try:
            action = json.loads(text)
            said = action["assistant_message"]
        except (ValueError, TypeError, KeyError):
            ending = {"is_correct": False, "termination_reason": "format_invalid"}
            return SimpleNamespace(conversation=list(self.chat), tool_results=[]), -1.0, True, ending
        card = dict.fromkeys(self.card_keys, 1)
        results = [
            {**call, "result": [card], "error": None, "duration_ms": id(call)}
            for call in action.get("tool_calls", [])
        ]
        self.history += results
        self.chat.append({"role": "assistant", "content": said})
        if "answer" not in action:
            self.chat.append({"role": "user", "content": "Go on."})
            return SimpleNamespace(conversation=list(self.chat), tool_results=results), 0.0, False, {}
        breakdown = {"r_task": 1.0, "details": {}}
        info = {
            "is_correct": self.is_correct(action["answer"]),
            "termination_reason": "agent_done",
            "reward_breakdown": breakdown,
        }
        return SimpleNamespace(conversation=list(self.chat), tool_results=[]), 0.75, True, info

    def is_correct(self, answer):
        return self.seed % 2 == 0

    def close(self):
        pass

    def get_episode_trace(self):
        return {"tool_results_history": self.history}

    def get_episode_state(self):
        goal = SimpleNamespace(target_product_ids=["syn_000001"], constraints=[], extra={"order": "ord_002"})
        return SimpleNamespace(hidden_goal=goal)


def map_difficulty(d):
    return SimpleNamespace(as_dict=lambda: {"d": d} | {axis.name: 100 + d for axis in shop.AXES})


@pytest.fixture(params=CLASSES)
def package(request, monkeypatch):
    modules = {
        "server.openenv": {CLASSES[request.param]: StandIn},
        "difficulty.mapping": {"map_difficulty": map_difficulty},
        "training.collections": {"COLLECTIONS": shop.COLLECTIONS},
    }
    if request.param == "ecom_rlve":
        modules["simulator.llm_backend"] = {"_ollama_generate": lambda *args, **kwargs: "a model's reply"}
    for name, members in modules.items():
        module = ModuleType(f"{request.param}.{name}")
        vars(module).update(members)
        monkeypatch.setitem(sys.modules, module.__name__, module)
    return request.param


def test_probing_and_replaying(cli, package, tmp_path):
    summary = cli("probe", "--envs", package, "--env", "PD", "--out", tmp_path, "--json").json
    assert (summary["env_id"], summary["errors"]) == (f"{package}/PD", [])
    assert (summary["success_rate"], summary["mean_reward"], summary["mean_turns"]) == (0.5, 0.75, 3)
    row = json.loads(next(tmp_path.iterdir()).read_text().splitlines()[0])
    assert [[reply["role"] for reply in turn["messages"]] for turn in row["turns"]] == [
        ["tool", "user"]
    ] * 2 + [[]]
    assert row["parts"] == {"r_task": 1}
    assert row["goal"]["extra"] == {"order": "ord_002"}
    assert cli("probe", "--envs", package, "--replay", tmp_path).status == 0


def test_the_axes_are_the_installed_ones_and_solvability_is_unproven(cli, package):
    assert cli("difficulty", "--envs", package, "--range", 3, "--json").json[0]["p_noise"] == 103
    levels = cli("validate", "--envs", package, "--env", "C2", "--max-difficulty", 1, "--json").json
    assert {level["solvable_rate"] for level in levels} == {None}


def test_probes_replay_whatever_the_order_of_a_card_s_keys(cli, package, tmp_path, monkeypatch):
    cli("probe", "--envs", package, "--env", "CART", "--out", tmp_path)
    monkeypatch.setattr(StandIn, "card_keys", ("brand", "price"))
    assert cli("probe", "--envs", package, "--replay", tmp_path).status == 0
    system = json.loads(next(tmp_path.iterdir()).read_text().splitlines()[0])["opening"][0]["content"]
    assert {tool in system for tool in ("user.get_visit_history", "datetime.now")} == {package == "ecom_rlve"}


def test_a_probe_of_the_first_release_replays_although_its_keys_were_in_any_order(package):
    spec = load_registry([package]).one("PD")
    row = to_row(next(run_probe(Probe(spec.earlier[0], 0, "random", 1, 0)))) | {"rollout_lens_probe": 1}
    tool = row["turns"][0]["messages"][0]
    tool["content"] = json.dumps(dict(reversed(json.loads(tool["content"]).items())))
    assert list(replay([row], {spec.id: spec})) == [None]
    tool["content"] = tool["content"].replace("1", "2")
    assert "turn 1 differs" in next(replay([row], {spec.id: spec})).detail


def test_a_search_finds_the_constant_that_wins_and_says_where_nothing_does(cli, package, monkeypatch):
    monkeypatch.setattr(StandIn, "is_correct", lambda env, answer: answer.get("policy_answer") == 45)
    summary = cli("probe", "--envs", package, "--env", "POLICY", "--policy", "constant", "--json").json
    assert summary["success_rate"] == 1
    monkeypatch.setattr(StandIn, "is_correct", lambda env, answer: False)
    outcome = cli("validate", "--envs", package, "--env", "STATUS", "--max-difficulty", 1, "--json")
    assert f"no policy won in {sum(level['n_tries'] for level in outcome.json):,} tries" in outcome.err
