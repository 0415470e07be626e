import json

import numpy as np

from rollout_core.cli.output import print_json


def test_a_long_list_is_strict_json_in_ascii_whatever_it_holds(capsys):
    odd = [{"name": "\x9b31m\u202e"}, {"rate": float("nan")}, {"rate": np.float64(0.5)}, {"step": 10**30}]
    print_json([{"rate": 1e-7}] * 300 + odd)
    printed = capsys.readouterr().out
    assert printed.isascii()
    assert json.loads(printed)[299:] == [{"rate": 1e-7}, odd[0], {"rate": None}, {"rate": 0.5}, odd[3]]
