"""A pickle that names a function has no effect, wherever in the file it is."""

import pickle

import numpy as np
import pytest
import torch

from rollout_core.dataproto import Opaque
from rollout_core.errors import NotADumpError, ReadError
from tests.dataproto.samples import rezipped
from tests.support.dataproto_files import DataProto, dataproto, pickled, saved


class Call:
    def __init__(self, function, *args):
        self.recipe = function, args

    def __reduce__(self):
        return self.recipe


@pytest.fixture
def marker(tmp_path):
    return tmp_path / "marker"


@pytest.fixture
def trap(marker):
    """Makes the marker when it is unpickled, which is checked first."""
    call = Call(exec, f"open({str(marker)!r}, 'w').close()")
    pickle.loads(pickle.dumps(call))
    marker.unlink()
    return call


def test_a_call_that_is_the_whole_file(read, trap, marker):
    with pytest.raises(NotADumpError):
        read(pickled(trap))
    assert not marker.exists()


@pytest.mark.parametrize("write", [pickled, saved])
def test_a_call_at_the_outer_level(read, trap, marker, write):
    batch = read(write(dataproto({}, {"trap": [trap]}, {"trap": trap})))
    assert batch.meta["trap"].name == "builtins.exec"
    assert batch.columns["trap"][0].args == trap.recipe[1]
    assert not marker.exists()


def test_a_call_inside_the_tensor_archive(read, trap, marker):
    archive = rezipped(saved(None), {"data.pkl": pickled(trap, protocol=2)})
    with pytest.raises(ReadError, match="'exec'"):
        read(pickled(DataProto(archive, {}, {})))
    assert not marker.exists()


def test_a_call_inside_load_from_bytes(read, trap, marker):
    storage = Call(torch.storage._load_from_bytes, pickled(trap, protocol=2) * 5)
    batch = read(pickled(DataProto(None, {}, {"storage": storage})))
    assert batch.meta["storage"].name == "torch.storage._load_from_bytes"
    assert not marker.exists()


def test_a_call_handed_to_a_function_that_would_make_it(read, trap, marker):
    function, args = trap.recipe
    tensor = Call(torch._tensor._rebuild_from_type_v2, function, torch.Tensor, args, {})
    assert read(pickled(DataProto(None, {}, {"tensor": tensor}))).meta["tensor"].name == "builtins.exec"
    assert not marker.exists()


def test_a_module_that_the_file_names_is_not_imported(read, tmp_path, marker, monkeypatch):
    (tmp_path / "planted_module.py").write_text(f"open({str(marker)!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(NotADumpError):
        read(b"\x80\x02cplanted_module\nanything\n)R.")
    assert not marker.exists()


def test_bytes_never_become_pointers(read):
    array = Call(np.ndarray, (1,), np.dtype(object), b"A" * 8)
    assert isinstance(read(pickled(DataProto(None, {}, {"array": array}))).meta["array"], Opaque)


def test_setting_state_on_a_global_does_not_reach_the_next_load(read, samples):
    poison = b"\x80\x02cverl.protocol\nDataProto\nN}X\x04\x00\x00\x00nameX\x01\x00\x00\x00xs\x86b."
    with pytest.raises(ReadError):
        read(poison)
    assert read(samples["consolidated"]).rows == 2
