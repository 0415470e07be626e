import io
from contextlib import suppress

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_st
from tensordict import TensorDict

from rollout_core.dataproto.reading import decode
from rollout_core.dataproto.source import Span
from rollout_core.dataproto.tensor import ITEM_BYTES
from rollout_core.dataproto.to_torch import to_tensordict
from rollout_core.errors import ReadError, TruncatedError
from tests.dataproto.contract import check_batch
from tests.dataproto.samples import rezipped
from tests.support.dataproto_files import DataProto, pickled, saved

seeded = settings(derandomize=True, deadline=None, database=None)
protocols = st.integers(2, 5)


@st.composite
def tensors(draw, rows):
    dtype = getattr(torch, draw(st.sampled_from(sorted(ITEM_BYTES))))
    generator = torch.Generator().manual_seed(draw(st.integers(0, 1000)))

    def random(*shape):
        numbers = torch.rand(shape, generator=generator)
        return numbers > 0.5 if dtype == torch.bool else (numbers * 100).to(dtype)

    inner = draw(st.lists(st.integers(0, 4), max_size=2))
    match draw(st.sampled_from(["packed", "transposed", "stepped", "expanded", "jagged"])):
        case "transposed":
            return random(*inner, rows).movedim(-1, 0)
        case "stepped":
            return random(2 * rows + 1, *inner)[1::2]
        case "expanded":
            return random(1, *inner).expand(rows, *inner)
        case "jagged" if rows:
            lengths = draw(st.lists(st.integers(1, 4), min_size=rows, max_size=rows))
            offsets = torch.tensor([0, *lengths]).cumsum(0)
            values = random(sum(lengths), *(size + 1 for size in inner))
            return torch.nested.nested_tensor_from_jagged(values, offsets)
    return random(rows, *inner)


@st.composite
def tensordicts(draw):
    rows = draw(st.integers(0, 4))
    entries = draw(st.dictionaries(st.sampled_from(["a", "b", ("sub", "c")]), tensors(rows), min_size=1))
    batch = TensorDict(entries, batch_size=[rows])
    return batch.contiguous().consolidate() if draw(st.booleans()) else batch


@settings(seeded, max_examples=100)
@given(tensordicts(), protocols)
def test_tensors_agree_with_torch(original, protocol):
    archive = saved(original)
    expected = torch.load(io.BytesIO(archive), weights_only=False)
    batch = decode(Span.of(pickled(DataProto(archive, {}, {}), protocol)))
    rebuilt = to_tensordict(batch)
    leaves = {
        key if isinstance(key, str) else ".".join(key): leaf for key, leaf in expected.items(True, True)
    }
    assert (batch.rows, batch.tensors.keys()) == (len(expected), leaves.keys())
    for name, leaf in leaves.items():
        tensor, rows = batch.tensors[name], leaf.unbind()
        assert (f"torch.{tensor.dtype}", tensor.jagged) == (str(leaf.dtype), leaf.is_nested)
        assert [tensor.row(index).tolist() for index in range(batch.rows)] == [row.tolist() for row in rows]
        assert (rebuilt[name].dtype, rebuilt[name].is_nested) == (leaf.dtype, leaf.is_nested)
        assert [row.tolist() for row in rebuilt[name].unbind()] == [row.tolist() for row in rows]
        if not leaf.is_nested:
            assert (tensor.shape, tensor.array().tolist()) == (tuple(leaf.shape), leaf.tolist())
        if not leaf.is_complex():
            assert tensor.row_sums().tolist() == pytest.approx([row.double().sum().item() for row in rows])


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.binary() | st.text(st.characters())
values = st.recursive(
    scalars | st.lists(st.integers(-1, 70_000) | st.floats(), min_size=15, max_size=20),
    lambda inner: (
        st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(scalars | st.tuples(scalars), inner)
    ),
    max_leaves=15,
)


@settings(seeded, max_examples=200)
@given(values, protocols, st.integers(900, 1100))
def test_values_agree_with_pickle(value, protocol, padding):
    # The padding moves the value across the end of the first window that the decoder reads.
    meta = {"padding": "x" * padding, "value": value, "again": value}
    assert repr(decode(Span.of(pickled(DataProto(None, {}, meta), protocol))).meta) == repr(meta)


dtypes = st.one_of(
    numpy_st.boolean_dtypes(),
    numpy_st.integer_dtypes(),
    numpy_st.unsigned_integer_dtypes(),
    numpy_st.floating_dtypes(),
    numpy_st.byte_string_dtypes(max_len=3),
    numpy_st.unicode_string_dtypes(max_len=3),
)


@settings(seeded, max_examples=200)
@given(numpy_st.arrays(dtypes, numpy_st.array_shapes(min_side=0, max_side=3)), st.booleans(), protocols)
def test_columns_agree_with_numpy(array, fortran, protocol):
    array = np.asfortranarray(array) if fortran else array
    batch = decode(Span.of(pickled(DataProto(None, {"x": array}, {"scalars": list(array.flat)}), protocol)))
    assert repr(batch.columns["x"]) == repr(array.tolist())
    assert repr(batch.meta["scalars"]) == repr(array.ravel().tolist())
    assert batch.column_types["x"] == (str(array.dtype), array.shape)


def test_every_cut_is_reported_as_one(samples):
    for data in samples.values():
        for size in range(len(data)):
            with pytest.raises(TruncatedError):
                decode(Span.of(data[:size]))


edits = st.lists(
    st.tuples(st.integers(0, 5000), st.integers(0, 2), st.binary(max_size=2)), min_size=1, max_size=3
)


def edited(data, changes):
    for position, removed, inserted in changes:
        position %= len(data)
        data = data[:position] + inserted + data[position + removed :]
    return data


@settings(seeded, max_examples=100)
@given(edits)
def test_any_mutation_gives_data_or_a_read_error(samples, changes):
    for data in samples.values():
        with suppress(ReadError):
            check_batch(decode(Span.of(edited(data, changes))))


@settings(seeded, max_examples=100)
@given(edits)
def test_any_mutation_behind_a_good_checksum_gives_data_or_a_read_error(samples, changes):
    for name in ("consolidated", "unconsolidated", "nested"):
        archive = decode(Span.of(samples[name])).archives[0]
        changed = rezipped(archive.span.read(), {"data.pkl": edited(archive.pickle().read(), changes)})
        with suppress(ReadError):
            check_batch(decode(Span.of(pickled(DataProto(changed, {}, {})))))
