"""Against a stand-in with the original's interface, which objects if a precaution is missed."""

import json
import sys
from types import ModuleType, SimpleNamespace

import pytest

from rollout_core.envs import shop
from rollout_core.envs.adapters.shop_original import CLASSES


class StandIn:
    dump_dir = "debug_dumps"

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
        action = json.loads(text)
        results = [
            {**call, "result": [], "error": None, "duration_ms": id(call)}
            for call in action.get("tool_calls", [])
        ]
        self.history += results
        self.chat.append({"role": "assistant", "content": action["assistant_message"]})
        if "answer" not in action:
            self.chat.append({"role": "user", "content": "Go on."})
            return SimpleNamespace(conversation=list(self.chat), tool_results=results), 0.0, False, {}
        breakdown = {"r_task": 1.0, "details": {}}
        info = {
            "is_correct": self.seed % 2 == 0,
            "termination_reason": "agent_done",
            "reward_breakdown": breakdown,
        }
        return SimpleNamespace(conversation=list(self.chat), tool_results=[]), 0.75, True, info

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
    levels = cli("validate", "--envs", package, "--env", "C8", "--json").json
    assert {level["solvable_rate"] for level in levels} == {None}
