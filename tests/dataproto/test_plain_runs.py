"""The C unpickler, on runs of plain opcodes, gives just what our own machine does."""

import pickle
from collections import OrderedDict
from random import Random

import numpy as np
import pytest

from rollout_core.dataproto import plain, plain_runs, reading, unpickler
from rollout_core.dataproto.source import Span
from rollout_core.errors import ReadError


@pytest.fixture
def runs(monkeypatch):
    """Even short runs are taken. The list gains the length of each."""
    taken, run = [], plain_runs.PlainRunner.run
    monkeypatch.setattr(unpickler, "_SMALLEST_WITH_RUNS", 0)
    monkeypatch.setattr(unpickler, "_SHORTEST_RUN", 64)
    monkeypatch.setattr(
        plain_runs.PlainRunner,
        "run",
        lambda self, data, *state: taken.append(len(data)) or run(self, data, *state),
    )
    return taken


def rows(random, count):
    shared = [{"role": "user"}, (1, "pair"), np.arange(3), "é\ud800" * 200]
    rare = [np.float64(0.5), b"bytes", 2**70, (1, [2]), {(1, 2): 3}]
    values = [
        None,
        True,
        0.25,
        -7,
        300,
        70_000,
        "",
        "text",
        "x" * 255,
        "y" * 256,
        [],
        [1],
        {"a": {}},
        *shared,
    ]
    return [
        {
            f"{name}{random.randrange(99)}": random.choice(rare if random.random() < 0.01 else values)
            for name in "abc"
        }
        for _ in range(count)
    ]


def outcome(read, data):
    try:
        return plain(read(Span.of(data)).values)
    except ReadError as error:
        return type(error)


def slowly(span, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(unpickler, "_SMALLEST_WITH_RUNS", 2**60)
        return reading.read_pickle(span)


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_the_values_are_the_same_and_still_shared(runs, protocol):
    original = rows(Random(protocol), 2500)
    span = Span.of(pickle.dumps([original, {"again": original[5], "last": original[-1]}], protocol))
    (quick,), (slow,) = (reading._loaded(span, quick=quick).values for quick in (True, False))
    assert plain(quick) == plain(slow)
    assert quick[1]["again"] is quick[0][5]
    assert quick[1]["last"] is quick[0][-1]
    assert len(runs) > 1 or protocol == 2


def test_a_memo_slot_that_is_filled_again_between_runs_gives_its_new_value(runs):
    padding = b"K\x01a" * 2000
    first, again, fetch = b"\x8c\x03old\x94a", b"\x8c\x03newq\x01a", b"h\x01a"
    data = b"\x80\x04]\x94" + padding + first + padding + again + padding + fetch + padding + b"."
    (quick,) = reading._loaded(Span.of(data), quick=True).values
    assert [value for value in quick if value != 1] == ["old", "new", "new"]
    assert len(runs) == 2


def test_a_run_that_it_cannot_take_is_left_to_our_machine(runs):
    data = pickle.dumps(OrderedDict((f"key {number}", number) for number in range(900)))
    assert outcome(reading.read_pickle, data) == plain(reading._loaded(Span.of(data), quick=False).values)
    assert runs


def test_a_key_that_is_slow_to_hash_is_refused_within_a_run_too(runs):
    padding = b"K\x01a" * 2000
    data = b"\x80\x04](" + b"K\x01" * 200 + b"t\x94a" + padding + b"}h\x00Nsa" + padding + b"."
    with pytest.raises(ReadError, match="a dictionary key has more than 100 items"):
        reading.read_pickle(Span.of(data))
    assert runs


def test_damage_has_the_same_outcome(runs, monkeypatch):
    random = Random(0)
    sound = pickle.dumps(rows(random, 150), 4)
    for _ in range(150):
        at = random.randrange(20, len(sound))
        data = sound[:at] + bytes([random.choice(b"(es}]aKjhu0tc.X\x94\x8c")]) + sound[at + 1 :]
        assert outcome(reading.read_pickle, data) == outcome(lambda span: slowly(span, monkeypatch), data), at
    assert len(runs) > 100
