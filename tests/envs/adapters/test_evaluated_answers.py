import pytest

from rollout_core.envs.adapters.evaluated_answers import GUARDED_TASKS, is_safe_to_score
from rollout_core.envs.registry import load_registry

pytest.importorskip("reasoning_gym")


@pytest.fixture(scope="module")
def specs():
    return load_registry(["reasoning_gym"]).specs


@pytest.mark.parametrize("task", sorted(GUARDED_TASKS))
def test_code_in_an_answer_is_never_run_and_true_answers_are_scored(specs, tmp_path, task):
    spec, marker = specs[f"reasoning_gym/{task}"], tmp_path / "marker"
    env = spec.make()
    for code in (f"open({str(marker)!r}, 'w')", f"__import__('pathlib').Path({str(marker)!r}).touch()"):
        env.reset(seed=0, difficulty=0, axes={})
        assert not env.step(f"<answer>{code}</answer>").success
    assert not marker.exists()
    for seed in range(8):
        env.reset(seed=seed, difficulty=seed % 2, axes={})
        assert is_safe_to_score(task, env.goal()["answer"]), env.goal()


@pytest.mark.parametrize(
    "answer", ["x.func", "1.e3.real", "exec(chr(1))", "S('1')", "x_1", "ｅxec(1)", "[x for x in y]"]
)
def test_what_could_reach_a_function_is_kept_out(answer):
    assert not is_safe_to_score("countdown", answer)
    assert is_safe_to_score("n_queens", answer) == (answer == "x_1")
