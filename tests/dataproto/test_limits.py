"""Files built to exhaust memory, time or the C stack, each read in a process that has little of them."""

import pickle
import pickletools
import struct
import sys
import zipfile

import pytest

from tests.dataproto.samples import rezipped
from tests.support.dataproto_files import DataProto, pickled, saved

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")

CAPPED = """
import os, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
from pathlib import Path
from rollout_core.dataproto import plain, read_batch
from rollout_core.errors import ReadError

in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 150 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
try:
    batch = read_batch(Path(sys.argv[1]))
    plain(batch.meta), repr(batch.meta.get("opaque"))
    print("read", *(tensor.row_sums().sum() for tensor in batch.tensors.values()))
except ReadError as error:
    print(type(error).__name__, error)
"""

START = b"\x80\x04cverl.protocol\nDataProto\n)\x81"
VIEW = b"ctorch._utils\n_rebuild_tensor_v2\n"
STORAGE = b"(\x8c\x07storagectorch\nByteStorage\n\x8c\x010\x8c\x03cpuK\x08tQ"


def ops(value):
    """The opcodes that make a small value, without any use of the memo."""
    return pickletools.optimize(pickle.dumps(value, 3))[2:-1]


def in_meta(opcodes, key="x"):
    return START + b"N}}" + ops(key) + opcodes + b"s\x87b."


def in_archive(opcodes):
    import torch

    archive = saved(torch.zeros(8, dtype=torch.uint8))
    return pickled(DataProto(rezipped(archive, {"data.pkl": b"\x80\x02" + opcodes + b"."}), {}, {}))


def tensordict(entries, rows):
    state = b"}(" + ops("_batch_size") + ops((rows,)) + ops("_tensordict") + b"}(" + entries + b"uu"
    return b"ctensordict._td\nTensorDict\n)\x81" + state + b"b"


def view(shape, strides):
    return VIEW + b"(" + STORAGE + b"K\x00" + ops(shape) + ops(strides) + b"tR"


def get(index):
    return b"j" + struct.pack("<I", index)


def doubling(levels, join):
    """Each level holds the one below it twice."""
    return b"N\x94" + b"".join(b"0" + join(get(level) * 2) + b"\x94" for level in range(levels))


def shared_tensordicts():
    levels = (tensordict(ops("a") + get(level) + ops("b") + get(level), 1) for level in range(40))
    return tensordict(b"", 1) + b"\x94" + b"".join(b"0" + level + b"\x94" for level in levels)


def deep_tensordicts():
    return (
        tensordict(b"", 1)
        + b"\x94"
        + b"".join(b"0" + tensordict(ops("a") + get(level), 1) + b"\x94" for level in range(200))
    )


def object_array(shape):
    dtype = b"cnumpy\ndtype\n" + ops(("O8", False, True)) + b"R" + ops((3, "|", None, None, None, -1, -1, 63))
    return b"cnumpy.core.multiarray\n_reconstruct\n)R(K\x01" + ops(shape) + dtype + b"b\x89]tb"


REFUSED = {
    "memo index": (lambda: in_meta(b"Nr\xff\xff\xff\x7f"), "damaged"),
    "bytes length": (lambda: in_meta(b"\x8e" + struct.pack("<Q", 2**40)), "needs at least 1,099,511"),
    "bytearray length": (lambda: in_meta(b"\x96" + struct.pack("<Q", 2**63)), "claims to be"),
    "text length": (lambda: in_meta(b"X\xff\xff\xff\xff"), "needs at least 4,294,967"),
    "frame length": (lambda: in_meta(b"\x95" + struct.pack("<Q", 2**62)), "claims to be"),
    "long integer": (lambda: in_meta(ops(2**100_000)), "integer is longer"),
    "deep key": (lambda: in_meta(b"})" + b"\x85" * 1_000_000 + b"Ns"), "nested more than 100 deep"),
    "shared key": (
        lambda: in_meta(b"}" + doubling(80, lambda pair: pair + b"\x86") + b"Ns"),
        "nested tuples hold more",
    ),
    "long key": (lambda: in_meta(ops({tuple(range(1000)): 1})), "key has more than"),
    "colliding keys": (
        lambda: in_meta(b"}(" + b"".join(ops(n * (2**61 - 1)) + b"N" for n in range(1000)) + b"u"),
        "share one hash",
    ),
    "text encoded again and again": (
        lambda: in_meta(
            b"(c_codecs\nencode\n\x94" + ops(("x" * 100_000, "latin1")) + b"\x94" + b"h\0h\1R" * 10**5 + b"t"
        ),
        "far more values",
    ),
    "empty array with endless rows": (lambda: in_meta(object_array((10**12, 0))), "far more values"),
    "array with no items": (lambda: in_meta(object_array((1000,))), "number of its items"),
    "stride 0": (lambda: in_archive(view((10**6, 10**6), (0, 0))), "claims 1,000,000,000,000 elements"),
    "empty tensor with endless rows": (lambda: in_archive(view((10**12, 0), (0, 1))), "claims"),
    "view past its storage": (lambda: in_archive(view((9,), (1,))), "outside"),
    "many stride-0 views": (
        lambda: in_archive(tensordict(b"".join(ops(key) + view((1, 2**28), (0, 0)) for key in "abcde"), 1)),
        "its tensors claim",
    ),
    "endless rows": (lambda: in_archive(tensordict(b"", 10**12)), "claims 1,000,000,000,000 rows"),
    "deep TensorDicts": (lambda: in_archive(deep_tensordicts()), "nested more than 100 deep"),
    "shared TensorDicts": (lambda: in_archive(shared_tensordicts()), "far more values"),
    "compressed archive": (
        lambda: rezipped(saved(None), {"data.pkl": b"\x80\x02" + b"]" * 2**24}, zipfile.ZIP_DEFLATED),
        "compressed",
    ),
}

SHARED_LISTS = doubling(200, lambda pair: b"](" + pair + b"e")
HARMLESS = {
    "deep lists": in_meta(b"]" * 300_000 + b"a" * 299_999),
    "deep objects": in_meta(b"cm\nC\n\x94" + b"h\0" * 99_999 + b")R" + b"\x85R" * 99_999, "opaque"),
    "shared lists": in_meta(b"cm\nC\n" + SHARED_LISTS + b"\x85R", "opaque"),
    "shared lists, bare": in_meta(SHARED_LISTS),
    "a list inside itself": in_meta(b"]\x94h\0a"),
}


@pytest.fixture
def capped(python, tmp_path):
    def run(data):
        (tmp_path / "dump").write_bytes(data)
        return python(CAPPED, tmp_path / "dump")

    return run


@pytest.mark.parametrize("name", REFUSED)
def test_refused_with_a_reason(capped, name):
    make, reason = REFUSED[name]
    assert reason in capped(make())


@pytest.mark.parametrize("name", HARMLESS)
def test_read_and_shown(capped, name):
    assert capped(HARMLESS[name]) == "read\n"


def write_with_hole(path, before, size, after):
    with path.open("wb") as file:
        file.write(before)
        file.seek(size, 1)
        file.write(after)


@pytest.mark.parametrize("opcode", [b"\x8e", b"\x8d"], ids=["bytes", "text"])
def test_gigabytes_of_other_data_are_passed_over(python, tmp_path, opcode):
    size = 5 * 2**30
    write_with_hole(
        tmp_path / "dump", b"\x80\x04}" + ops("w") + opcode + struct.pack("<Q", size), size, b"s."
    )
    assert python(CAPPED, tmp_path / "dump").startswith("NotADumpError")


def test_a_tensor_larger_than_memory_is_summed(python, tmp_path):
    size = 2**29
    dtype = b"cnumpy\ndtype\n" + ops(("u1", False, True)) + b"R" + ops((3, "|", None, None, None, -1, -1, 0))
    before = START + ops((512,)) + b"N}" + ops("x") + ops("int64") + ops((512, 2**17))
    before += b"cnumpy.core.numeric\n_frombuffer\n(\x96" + struct.pack("<Q", size)
    after = struct.pack("<q", 7) + dtype + b"b" + ops((size,)) + ops("C") + b"tR\x87s\x87}}\x87b."
    write_with_hole(tmp_path / "dump", before, size - 8, after)
    assert python(CAPPED, tmp_path / "dump") == "read 7.0\n"
