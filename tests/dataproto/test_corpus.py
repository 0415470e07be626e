import json

from rollout_core.dataproto import is_pickle, read_batch
from tests.dataproto.contract import check_batch
from tests.dataproto.truth import check_folder

WITHOUT_TORCH = """
import sys
from pathlib import Path

sys.modules.update(torch=None, tensordict=None, verl=None, omegaconf=None, PIL=None)
from tests.dataproto.truth import check_folder
print(check_folder(Path(sys.argv[1])))
"""

IMPORTS = """
import sys
import numpy
before = set(sys.modules)
import rollout_core.dataproto, rollout_core.dataproto.to_torch
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names - {"numpy"})
"""


def test_every_layout_matches_what_was_saved(corpus):
    assert check_folder(corpus / "dataproto") > 50


def test_every_layout_matches_where_torch_cannot_be_imported(corpus, python):
    assert int(python(WITHOUT_TORCH, corpus / "dataproto")) > 50


def test_importing_loads_only_numpy_and_the_standard_library(python):
    assert python(IMPORTS).split() == ["rollout_core"]


def test_every_file_is_recognised_and_holds_only_plain_values(corpus):
    for name in json.loads((corpus / "dataproto" / "truth.json").read_text()):
        path = corpus / "dataproto" / name
        assert is_pickle(path.read_bytes()[:4096]), name
        check_batch(read_batch(path))


def test_ragen_pickles_decode(corpus):
    paths = [*(corpus / "ragen").rglob("*.pkl"), corpus / "public" / "ragen-qwen" / "rollouts.pkl"]
    assert len(paths) > 10
    for path in paths:
        batch = read_batch(path)
        check_batch(batch)
        assert len(batch.columns["messages_list"]) == batch.rows > 0
        assert batch.columns["messages_list"][0][0]["role"] == "system"
        assert all(type(value) in (int, float) for value in batch.meta["metrics"].values())
        assert batch.verify() == []
