import collections
import datetime
import decimal
import gc
import io
import os
import random
import uuid
import zipfile
from pathlib import Path, PurePosixPath

import numpy as np
import pytest
import torch
from PIL import Image
from tensordict import NonTensorStack, TensorDict

from rollout_core.dataproto import is_pickle, read_batch
from rollout_core.errors import NotADumpError, ReadError, TruncatedError
from tests.dataproto.samples import rezipped
from tests.support.dataproto_files import DataProto, dataproto, pickled, saved, write_dataproto


def other_zip():
    buffer = io.BytesIO()
    np.savez(buffer, x=np.ones(3))
    return buffer.getvalue()


def legacy_saved(value):
    buffer = io.BytesIO()
    torch.save(value, buffer, _use_new_zipfile_serialization=False)
    return buffer.getvalue()


def test_is_pickle_accepts_every_layout(samples):
    assert all(is_pickle(data[:4096]) for data in samples.values())


@pytest.mark.parametrize(
    "head",
    [b"", b'{"a": 1}', b"(dp0\n", b"\x80\x09\x95", b"\x80\x02\0\0\0\0\0\0{", other_zip()],
    ids=["empty", "json", "protocol 0", "unknown protocol", "safetensors", "npz"],
)
def test_is_pickle_refuses_other_files(head):
    assert not is_pickle(head)


@pytest.mark.parametrize("write", [pickled, saved, legacy_saved])
def test_other_things_from_a_checkpoint_folder_are_not_dumps(read, write):
    model = torch.nn.Linear(2, 2)
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.ones(2)).sum().backward()
    optimizer.step()
    rng = {"torch": torch.get_rng_state(), "numpy": np.random.get_state(), "python": random.getstate()}
    for value in (model, model.state_dict(), optimizer.state_dict(), rng, {"lr": 0.1}, [], None):
        with pytest.raises(NotADumpError):
            read(write(value))


def test_float8_weights_and_other_archives_are_not_dumps(read):
    for data in (saved({"w": torch.zeros(2, dtype=torch.float8_e4m3fn)}), other_zip()):
        with pytest.raises(NotADumpError):
            read(data)


def test_a_cut_file_says_the_size_it_needs(read):
    meta = {"x": b"x" * 100_000}
    data = pickled(DataProto(None, {}, meta))
    needed = data.index(meta["x"]) + 100_000
    with pytest.raises(TruncatedError, match=f"has 50,000 bytes and needs at least {needed:,}$"):
        read(data[:50_000])


def test_a_whole_file_with_a_cut_pickle_inside_is_damaged_and_not_cut(read):
    storage = b"ctorch.storage\n_load_from_bytes\nC\x03\x80\x02N\x85R"
    with pytest.raises(ReadError, match="damaged") as caught:
        read(b"\x80\x03" + storage + b".")
    assert not isinstance(caught.value, TruncatedError)


def test_what_is_no_readable_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, reason in [("absent", "no longer exists"), (".", "not a regular"), ("pipe", "not a regular")]:
        with pytest.raises(ReadError, match=reason) as caught:
            read_batch(tmp_path / name)
        assert str(tmp_path) not in str(caught.value)


def test_the_collector_runs_again_after_a_failure(read):
    with pytest.raises(ReadError):
        read(b"\x80\x04N\xff")
    assert gc.isenabled()


def test_objects_become_plain_values(read):
    zone = datetime.timezone(-datetime.timedelta(hours=5))
    identifier = uuid.UUID(int=12345)
    pairs = [
        (collections.OrderedDict(a=1), {"a": 1}),
        (collections.defaultdict(list, a=[1]), {"a": [1]}),
        (collections.Counter("aab"), {"a": 2, "b": 1}),
        (collections.deque([1, 2], maxlen=3), [1, 2]),
        ({1}, [1]),
        (frozenset({1}), (1,)),
        (bytearray(b"ab"), b"ab"),
        (datetime.datetime(2025, 3, 4, 5, 6, 7, 8, zone), "2025-03-04 05:06:07.000008 UTC-5:00"),
        (datetime.date(2025, 3, 4), "2025-03-04"),
        (datetime.timedelta(seconds=90), "0:01:30"),
        (decimal.Decimal("1.50"), "1.50"),
        (PurePosixPath("/runs/a"), "/runs/a"),
        (identifier, str(identifier)),
        (1 + 2j, "(1+2j)"),
        (np.dtype("float32"), "float32"),
        (torch.bfloat16, "torch.bfloat16"),
        (torch.device("cuda", 1), "cuda:1"),
        (np.datetime64("2025-01-02"), "2025-01-02"),
        (np.array([["a", 1]], dtype=object), [["a", 1]]),
        (np.array([(1, 2.5)], dtype=[("a", "i1"), ("b", ">f8")]), [{"a": 1, "b": 2.5}]),
    ]
    for protocol in (2, 4, 5):
        meta = read(pickled(DataProto(None, {}, {"x": [before for before, _ in pairs]}), protocol)).meta
        assert repr(meta["x"]) == repr([after for _, after in pairs])


def test_an_array_used_twice_is_decoded_in_both_places(read):
    array = np.array([1, 2])
    first, second = read(pickled(dataproto({}, {"x": [array, array]}, {}))).columns["x"]
    assert first.array().tolist() == second.array().tolist() == [1, 2]


def test_long_values_come_back_whole(read):
    meta = {"bytes": random.Random(0).randbytes(300_000), "text": "é" * 300_000, "ids": list(range(200_000))}
    assert read(pickled(dataproto({"x": np.ones((2, 10_000))}, {}, meta))).meta == meta


def test_a_picture_can_be_made_again(read):
    image = Image.frombytes("RGB", (300, 300), random.Random(0).randbytes(270_000)).quantize(4)
    picture = read(pickled(dataproto({}, {}, {"image": image}))).meta["image"]
    again = Image.frombytes(picture.mode, picture.size, picture.data)
    again.putpalette(picture.palette)
    assert again.convert("RGB").tobytes() == image.convert("RGB").tobytes()


@pytest.mark.parametrize("consolidate", [False, True])
def test_non_tensor_entries_of_the_batch_are_columns(read, consolidate):
    batch = TensorDict({"uid": NonTensorStack("a", "b"), "aux": {"x": torch.ones(2), "note": "hi"}}, [2])
    archive = saved(batch.consolidate() if consolidate else batch)
    decoded = read(pickled(DataProto(archive, {"uid": np.array([1, 2])}, {})))
    assert decoded.columns == {"uid": [1, 2], "batch.uid": ["a", "b"], "aux.note": ["hi", "hi"]}
    assert list(decoded.tensors) == ["aux.x"]


def test_a_transfer_queue_batch_keeps_its_other_keys_as_meta(read, samples):
    batch = read(samples["tq_batch"])
    assert (batch.kind, batch.meta) == ("TransferQueue batch", {"global_steps": 3})


def test_columns_may_differ_in_length(read):
    batch = read(pickled(dataproto({"x": np.ones(3)}, {"turn": [1, 2, 3], "episode": [1]}, {})))
    assert (batch.rows, batch.columns) == (3, {"turn": [1, 2, 3], "episode": [1]})


def test_a_wide_numeric_column_stays_in_the_file(read):
    rows = read(pickled(dataproto({}, {"x": np.eye(1001, dtype=np.int8)}, {}))).columns["x"]
    assert [row.array().argmax() for row in rows] == list(range(1001))


def test_a_list_is_concatenated_without_inventing_numbers(read):
    first = dataproto({"x": np.ones((1, 2)), "y": np.ones((1, 2))}, {"a": [1]}, {"step": 3, "rate": 0.5})
    second = dataproto({"x": np.ones((2, 3))}, {"b": [2, 3]}, {"step": 3, "rate": 1.0})
    batch = read(pickled([first, second]))
    assert (batch.kind, batch.rows, batch.meta) == ("DataProto list", 3, {"step": 3})
    assert batch.parts == [(1, {"step": 3, "rate": 0.5}), (2, {"step": 3, "rate": 1.0})]
    assert list(batch.tensors) == ["x"]
    assert (batch.tensors["x"].shape, batch.tensors["x"].row_sums().tolist()) == ((3, None), [2, 3, 3])
    assert (batch.columns["a"], batch.columns["b"]) == ([1, None, None], [None, 2, 3])
    assert [row and row.array().tolist() for row in batch.columns["y"]] == [[1, 1], None, None]


def test_pickles_appended_to_one_file_are_all_read(read):
    first, second = (pickled(dataproto({}, {"uid": [uid]}, {})) for uid in "ab")
    assert read(first + second).columns == {"uid": ["a", "b"]}
    with pytest.raises(TruncatedError):
        read(first + second[:-1])
    with pytest.raises(ReadError, match="4 stray bytes"):
        read(first + b"junk")


def test_verify_names_a_member_with_a_flipped_bit(read):
    scores = np.arange(100.0)
    data = bytearray(pickled(dataproto({"scores": scores}, {}, {})))
    assert read(data).verify() == []
    data[data.index(scores.tobytes()) + 400] ^= 1
    assert read(data).verify() == ["archive/data/0"]


def test_verify_refuses_a_layout_without_checksums(read, samples):
    with pytest.raises(ReadError, match="without checksums"):
        read(samples["numpy method"]).verify()


@pytest.mark.parametrize(
    ("sample", "before", "after"),
    [("consolidated", b"torch.int64", b"torch.int32"), ("torch.save", b"DataProto", b"DataProtn")],
)
def test_damage_to_the_description_of_tensors_is_refused(read, samples, sample, before, after):
    with pytest.raises(ReadError, match="checksum"):
        read(samples[sample].replace(before, after))


def test_an_archive_from_a_big_endian_machine(read):
    archive = saved(TensorDict({"x": torch.zeros(2, dtype=torch.int32)}, [2]))
    archive = rezipped(archive, {"byteorder": b"big", "data/0": np.array([1, 2], ">i4").tobytes()})
    assert read(pickled(DataProto(archive, {}, {}))).tensors["x"].array().tolist() == [1, 2]


def test_a_zip64_archive(read, monkeypatch):
    archive = saved(TensorDict({"x": torch.arange(2)}, [2]))
    with monkeypatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 1)
        archive = rezipped(archive, {})
    assert b"PK\x06\x06" in archive
    assert read(pickled(DataProto(archive, {}, {}))).tensors["x"].array().tolist() == [0, 1]


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="counts descriptors through /proc")
def test_a_batch_holds_no_descriptor(tmp_path):
    path = write_dataproto(tmp_path / "dump", {"x": np.ones((2, 10_000))}, {}, {})
    batch = read_batch(path)
    array = batch.tensors["x"].array()
    assert path not in [link.resolve() for link in Path("/proc/self/fd").iterdir()]
    assert str(path) not in Path("/proc/self/maps").read_text()
    assert array.sum() == 20_000
