import json

import numpy as np

from rollout_core.dataproto import Opaque, Picture, plain
from tests.support.dataproto_files import dataproto, pickled


def test_json_passes_unchanged():
    value = {"a": [1, 2.5, True, None, "x" * 100_000], "b": {}}
    assert plain(value) == value


def test_what_json_cannot_hold():
    value = {1: float("nan"), "1": -float("inf"), (2, "x"): "\ud800", None: 2**70, "\udfff": (b"abc",)}
    expected = {"1": None, "1 (2)": None, "(2, 'x')": "\ufffd", "None": str(2**70), "\ufffd": ["<3 bytes>"]}
    assert plain(value) == expected


def test_a_cycle_is_marked_and_sharing_is_not():
    shared = [1]
    value = [shared, shared]
    value.append(value)
    assert plain(value) == [[1], [1], "<cycle>"]


def test_cuts_are_marked():
    assert plain(list(range(10)), max_items=4) == [0, 1, 2, "… 7 more"]
    assert plain(dict.fromkeys("abc", 0), max_items=2) == {"a": 0, "…": "2 more"}
    assert plain([[[1, 2]]], max_depth=2) == [["… 2 items"]]


def test_depth_is_bounded_whatever_is_asked():
    value = []
    for _ in range(5000):
        value = [value]
    assert json.dumps(plain(value, max_depth=10**6)).count("[") == 200


def test_a_long_text_cannot_be_repeated_without_bound():
    assert len(json.dumps(plain(["x" * 100_000] * 1000, max_items=2000))) < 700_000


def test_stand_ins_are_described(read):
    meta = read(pickled(dataproto({}, {}, {"small": np.eye(2), "large": np.ones((300, 2), "i4")}))).meta
    value = {**meta, "picture": Picture("L", (2, 1), b"ab"), "other": Opaque("lab.Span", (2, "x"), {"k": 1})}
    assert plain(value) == {
        "small": [[1, 0], [0, 1]],
        "large": "<int32 tensor [300, 2]>",
        "picture": "<L image, 2×1>",
        "other": "lab.Span(2, 'x', {'k': 1})",
    }
