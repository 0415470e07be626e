"""Comparing a decoded file with the values that were recorded before it was saved."""

import json

import numpy as np
from pytest import approx  # noqa: PT013

from rollout_core.dataproto import read_batch

KINDS = {"DataProto": "DataProto", "list": "DataProto list", "dict": "TransferQueue batch"}


def check_folder(folder) -> int:
    truths = json.loads((folder / "truth.json").read_text())
    assert truths.keys() == {path.name for path in folder.iterdir()} - {"truth.json"}
    for name, truth in truths.items():
        try:
            check_file(read_batch(folder / name), truth)
        except Exception as error:
            error.add_note(name)
            raise
    return len(truths)


def check_file(batch, truth):
    assert (batch.kind, batch.rows) == (KINDS[truth["top_level"]], truth["rows"])
    start = 0
    for (rows, meta), part in zip(batch.parts, truth.get("items", [truth]), strict=True):
        assert rows == part["rows"]
        if truth["top_level"] != "dict":
            assert list(meta) == part["meta_info_keys"]
        check_part(batch, slice(start, start + rows), part)
        start += rows
    for name, values in truth.get("meta_tensors", {}).items():
        assert batch.meta[name].array().ravel().tolist() == values
    if "meta_config" in truth:
        assert batch.meta["config"] == truth["meta_config"]
    if "pair_scores" in truth:
        assert batch.columns["pair_scores"] == truth["pair_scores"]
    if "images" in truth:
        pictures = dict.fromkeys(row["image"][0] for row in batch.columns["multi_modal_data"])
        found = [(picture.mode, list(picture.size), sum(picture.data)) for picture in pictures]
        assert found == [(image["mode"], image["size"], image["byte_sum"]) for image in truth["images"]]
        pixels = [row["pixel_values"].row_sums().sum() for row in batch.columns["multi_modal_inputs"]]
        assert pixels == approx(truth["pixel_values_sum"])


def check_part(batch, rows, truth):
    assert batch.tensors.keys() == truth["tensors"].keys()
    for name, expected in truth["tensors"].items():
        check_tensor(batch.tensors[name], rows, expected)
    inside_batch = {"note"} if "aux.value" in truth["tensors"] else set()
    assert batch.columns.keys() == {*truth["non_tensor_keys"], *inside_batch}
    for name, (dtype, shape) in truth.get("non_tensor_arrays", {}).items():
        assert batch.column_types[name] == (dtype, (batch.rows, *shape[1:]))
    for name in {"acc", "uid"} & batch.columns.keys():
        assert batch.columns[name][rows] == truth[name]
    if truth.get("row_score_sum") is not None:
        assert batch.tensors["token_level_scores"].row_sums()[rows].tolist() == approx(truth["row_score_sum"])


def check_tensor(tensor, rows, truth):
    assert (tensor.dtype, tensor.jagged) == (truth["dtype"], "nested" in truth)
    assert tensor.row_sums()[rows].sum() == approx(truth["sum"], abs=1e-9)
    if tensor.jagged:
        assert [list(block.shape) for block in tensor.chunks()] == [[1, *row] for row in truth["row_shapes"]]
        assert tensor.row_sums().tolist() == approx(truth["row_sums"])
        assert tensor.row(0).ravel()[: len(truth["first_row"])].tolist() == truth["first_row"]
    else:
        array = tensor.array()[rows]
        assert list(array.shape) == truth["shape"]
        weighted = array.ravel().astype(np.float64) @ np.arange(1, array.size + 1)
        assert weighted == approx(truth["position_weighted_sum"], abs=1e-9)
