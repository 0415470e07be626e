import math

import numpy as np
import pytest

from rollout_core.envs import Axis, StepResult
from rollout_core.errors import UsageError
from rollout_core.probe.batch import run_probe
from rollout_core.probe.plan import Probe
from rollout_core.probe.record import pose
from tests.support.toy_envs import Sound, spec_of


def one_episode(result):
    class Fixed(Sound):
        def step(self, action):
            return result

    return next(run_probe(Probe(spec_of(Fixed), 0, "empty", 1, 0)))


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (StepResult(reward=math.nan, terminated=True, success=True), "not a finite number"),
        (("obs", 1.0, True, {}), "must return a StepResult"),
        (StepResult(messages=["text"], terminated=True), "expected a Message"),
        (StepResult(reward=1), "had not ended after 1000 turns"),
    ],
)
def test_a_broken_step_is_an_error_with_no_outcome(result, cause):
    record = one_episode(result)
    assert cause in record.error
    assert (record.success, record.reward) == (None, None)


def test_numpy_values_become_plain_ones():
    record = one_episode(StepResult(reward=np.float32(0.5), terminated=np.True_, success=np.True_))
    assert (record.reward, record.success is True) == (0.5, True)


def test_an_override_replaces_one_axis_within_its_bounds():
    assert pose(spec_of(Sound), 1, 0).axes == {"terms": 3}
    assert repr(pose(spec_of(Sound), 1, 0, {"terms": 5.0}).axes) == "{'terms': 5}"
    for overrides in ({"terms": 21}, {"terms": math.nan}, {"other": 2}):
        with pytest.raises(UsageError):
            pose(spec_of(Sound), 1, 0, overrides)


def test_constant_plays_the_answer_that_wins_most_not_the_commonest():
    class Wildcard(Sound):
        def oracle(self):
            return "joker" if self.lucky < 0.25 else "plain"

        def is_right(self, action):
            return action in ("joker", self.oracle())

    records = list(run_probe(Probe(spec_of(Wildcard), 0, "constant", 10, 0)))
    assert {record.turns[0].action for record in records} == {"joker"}


def test_the_goal_is_kept_as_it_was_at_the_reset():
    class UsesUpItsGoal(Sound):
        def goal(self):
            return {"terms": self.terms}

        def step(self, action):
            self.terms.clear()
            return super().step(action)

    (record,) = run_probe(Probe(spec_of(UsesUpItsGoal), 0, "empty", 1, 0))
    assert len(record.goal["terms"]) == 2


def test_an_environment_that_exits_ends_its_episode_and_not_the_probe():
    class Exits(Sound):
        def step(self, action):
            raise SystemExit(0)

    records = run_probe(Probe(spec_of(Exits), 0, "empty", 2, 0))
    assert [record.error for record in records] == ["step: SystemExit: 0"] * 2


def test_an_axis_that_turns_into_an_int_still_takes_fractions():
    share = Axis(name="share", at=lambda d: min(1, 0.2 * d), bounds=(0, 1))
    assert pose(spec_of(Sound, axes=[share]), 7, 0, {"share": 0.4}).axes == {"share": 0.4}
