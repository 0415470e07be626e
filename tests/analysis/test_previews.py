import json

import numpy as np
import pytest

from rollout_core.analysis.previews import MOST_VALUES, glimpse, leading_values, row_preview
from rollout_core.dataproto import read_batch
from tests.support.dataproto_files import write_dataproto


@pytest.fixture
def stored(tmp_path):
    return lambda array: read_batch(write_dataproto(tmp_path / "a.pkl", {"a": array}, {}, {})).tensors["a"]


@pytest.mark.parametrize(
    ("row", "preview"),
    [
        ([0, 0, 0, 0.7], "0 (×3), 0.7"),
        ([np.nan, np.nan, np.inf], "nan (×2), inf"),
        ([1, 2, 3, 3], "1, 2, 3 (×2)"),
        ([1, 2, 3, 3, 4], "1, 2, 3 (×2), …"),
        ([151643, 2**60], "151643, 1152921504606846976"),
        (True, "True"),
        ([], "empty"),
    ],
)
def test_a_preview_folds_repeats_and_marks_the_rest(stored, row, preview):
    assert row_preview(stored(np.array([row])), 0, most_runs=3) == preview


@pytest.mark.parametrize("shape", [(3 * MOST_VALUES,), (300, 1000), (2, MOST_VALUES + 1)])
def test_only_the_start_of_a_long_row_is_read(stored, shape):
    array = np.arange(np.prod(shape), dtype=np.int32).reshape(1, *shape)
    values = leading_values(stored(array).lazy_row(0))
    assert MOST_VALUES // 2 < len(values) <= MOST_VALUES
    assert values.tolist() == list(range(len(values)))


def test_a_glimpse_is_bounded_in_text_as_well_as_in_items():
    texts = [str(digit) * 100_000 for digit in range(10)]
    shown = glimpse(texts, items=100, characters=1000)
    assert shown[0] == "0" * 1000 + "… 99,000 more characters"
    assert len(json.dumps(shown)) < 4000
