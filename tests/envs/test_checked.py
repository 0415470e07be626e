import numpy as np
import pytest

from rollout_core.envs.checked import checked_result
from rollout_core.envs.protocol import StepResult


@pytest.mark.parametrize(
    ("said", "meant"),
    [(1, True), (0.0, False), (np.True_, True), (np.float32(0.3), None), (float("nan"), None), (None, None)],
)
def test_a_fraction_is_no_verdict(said, meant):
    assert checked_result(StepResult(success=said)).success is meant
