"""The quick ways to a dump's scalars give just what its whole episodes do."""

import json
from itertools import pairwise
from random import Random

import pytest

from rollout_core.containers import json_lines
from rollout_core.formats import ragen_pickle, ragen_turns, verl_jsonl
from rollout_core.formats.format import WholeFileNeededError
from rollout_core.formats.keys import DistinctKeys
from rollout_core.formats.reading import DumpReader
from rollout_core.formats.row_columns import RowColumns
from rollout_core.formats.scalars import scalar_columns_of
from rollout_core.formats.secrets import without_secrets
from rollout_core.values import scalar_fields
from tests.support.dumps import chat, ragen_history, ragen_messages, verl_row, write_lines, write_ragen

PIECES = [
    "user\n",
    "\nuser\n",
    "\nassistant\n",
    "assistant\n\n",
    "\nmodel\n",
    "<tool_response>",
    "é",
    "\ud800",
]
VALUES = [None, True, 0, 1, 1.0, 0.5, float("nan"), 2**53 + 1, "1", "no", "length", "x" * 300, [0, 1], {}]
VALUES += [{"error": "timed out", "a": {"b": {"c": 1}}}, {"api_key": "sk", "n": 1}, '{"api_key": "sk"}']
NAMES = [
    "score",
    "reward",
    "Acc",
    "acc",
    "step",
    "gts",
    "data_source",
    "info",
    "info.n",
    "finish_reason",
    "error",
]
UIDS = ["ab_0_0", "ab_1_0", "cd_0_0", "12_0_0", " ef_0_0", "ab_0_1", f"pad{'0' * 32}_0_0", "name", 7, None]


def random_rows(random, names):
    """Half of the time they are as alike as real rows, which is what the quick ways are for."""
    values = {name: random.sample(VALUES, random.choice([1, 2, 6])) for name in random.sample(names, 5)}
    share = random.choice([1, 0.6])
    return [
        {name: random.choice(values[name]) for name in values if random.random() < share} for _ in range(4)
    ]


def random_text(random):
    return "".join(random.choices([*PIECES, "system\n", "Q", "A"], k=random.randrange(6)))


def by_episode(batches):
    return [
        (*values, {name: column[row] for name, column in batch.fields.items() if column[row] is not None})
        for batch in batches
        for row, values in enumerate(zip(*batch[:-1], strict=True))
    ]


def test_verls_scalars_are_those_of_its_episodes(tmp_path):
    for random in map(Random, range(250)):
        uids = UIDS if random.random() < 0.5 else [None]
        rows = [
            {"input": random_text(random), "output": random_text(random), "uid": random.choice(uids)} | row
            for row in random_rows(random, NAMES)
        ]
        path = write_lines(tmp_path / "1.jsonl", rows + [{"note": 1}] * (random.random() < 0.2))
        quick, whole = DumpReader(path), DumpReader(path)
        assert by_episode(quick.scalar_columns()) == by_episode([scalar_columns_of(whole.episodes())]), rows
        assert quick.notes == whole.notes


def test_fields_by_column_are_the_fields_of_each_row():
    for random in map(Random, range(500)):
        rows = random_rows(random, [*NAMES, "password"])
        columns = RowColumns(rows).fields()
        for position, row in enumerate(rows):
            found = {
                name: values[position] for name, values in columns.items() if values[position] is not None
            }
            assert found == scalar_fields(without_secrets(row))


def test_a_plain_verl_dump_builds_no_episode_and_is_parsed_once(tmp_path, monkeypatch):
    path = write_lines(
        tmp_path / "1.jsonl", [verl_row(n // 4, n % 2, uid=f"p{n // 4}_{n % 4}_0") for n in range(99)]
    )
    quick, whole, parsed = DumpReader(path), DumpReader(path), []
    monkeypatch.setattr(json_lines.orjson, "loads", lambda line: parsed.append(line) or json.loads(line))
    assert len(list(whole.episodes())) == len(parsed) == 99
    monkeypatch.delattr(verl_jsonl, "_episode")
    assert len(by_episode(quick.scalar_columns())) == 99


@pytest.mark.parametrize(
    "row_of", [verl_row, lambda n, score: {"messages": chat(f"Q{n}", "A"), "score": score}]
)
def test_pieces_cut_anywhere_add_up_to_the_whole(tmp_path, row_of):
    lines = [json.dumps(row_of(n // 2, 1)) + "\n" for n in range(6)]
    lines[3:3] = ["\n", "not JSON\n"]
    (path := tmp_path / "1.jsonl").write_text("\ufeff" + "".join(lines))
    whole = DumpReader(path)
    expected = by_episode(whole.scalar_columns())
    assert whole.traits.in_pieces
    for size in (31, len(lines[0]), len(lines[0]) + 3, 200):
        readers = [
            DumpReader(path, span=span) for span in pairwise([*range(0, path.stat().st_size, size), None])
        ]
        found, keys = (
            by_episode(batch for reader in readers for batch in reader.scalar_columns()),
            DistinctKeys(),
        )
        assert [(keys.add(key), *rest) for key, *rest in found] == expected
        assert [fault for reader in readers for fault in reader.notes.faults] == whole.notes.faults


def test_a_growing_file_is_read_on_from_where_it_ended(tmp_path):
    text = "".join(json.dumps(verl_row(n, n % 2)) + "\n" for n in range(4))
    path = tmp_path / "1.jsonl"
    for written in range(len(text) // 2, len(text), 11):
        path.write_text(text[:written])
        first = DumpReader(path)
        found = by_episode(first.scalar_columns())
        path.write_text(text)
        found += by_episode(DumpReader(path, span=(first.end, None)).scalar_columns())
        assert found == by_episode(DumpReader(path).scalar_columns())


def test_a_piece_refuses_episodes_of_several_rows(tmp_path):
    path = write_lines(tmp_path / "1.jsonl", [verl_row(0, 1, uid=f"ab_0_{output}") for output in range(2)])
    with pytest.raises(WholeFileNeededError):
        list(DumpReader(path, span=(5, None)).scalar_columns())
    assert [batch.turns for batch in DumpReader(path).scalar_columns()] == [[2]]


def usual_ragen_columns():
    rewards = [[0.1, 0.2], [-0.1], [10, None], [0, 0, 1]]
    return {
        "env_ids": list(range(4)),
        "group_ids": [0, 0, 1, 1],
        "messages_list": [ragen_messages(row // 2, turns) for row, turns in enumerate(rewards)],
        "history": [ragen_history(row // 2, turns) for row, turns in enumerate(rewards)],
        "metrics": [
            {f"Box{row // 2}/success": row % 2, f"Box{row // 2}/truncated": row > 2} for row in range(4)
        ],
    }


RAGEN_CHANGES = {
    "none": lambda columns: None,
    "a lone surrogate": lambda columns: columns["messages_list"][1][2].update(content="\ud800"),
    "another role": lambda columns: columns["messages_list"][1][1].update(role="Human"),
    "reasoning": lambda columns: columns["messages_list"][1][2].update(reasoning="Hm"),
    "a window": lambda columns: columns["messages_list"][3].__delitem__(slice(1, 3)),
    "an image": lambda columns: columns["history"][0][0].update(images=[b"pixels"]),
    "no history": lambda columns: columns["history"][2].clear(),
    "no tag": lambda columns: columns["metrics"][2].pop("Box1/success"),
}


@pytest.mark.parametrize("change", RAGEN_CHANGES)
def test_ragens_scalars_are_those_of_its_episodes(tmp_path, change, monkeypatch):
    RAGEN_CHANGES[change](columns := usual_ragen_columns())
    path = write_ragen(tmp_path / "a.pkl", columns, [0.3, -0.1, 10, 1], {"Box0/success": 0.5})
    quick, whole = DumpReader(path), DumpReader(path)
    expected = [scalar_columns_of(whole.episodes())]
    if change in ("none", "a lone surrogate"):
        monkeypatch.delattr(ragen_pickle, "_episode")
    assert list(quick.scalar_columns()) == expected
    assert quick.notes == whole.notes


def test_the_same_holds_for_ragens_real_files(corpus):
    for path in corpus.glob("ragen/shapes/**/*.pkl"):
        assert list(DumpReader(path).scalar_columns()) == [scalar_columns_of(DumpReader(path).episodes())], (
            path
        )


def test_a_history_that_all_rows_share_is_gone_through_once(tmp_path, monkeypatch):
    history, sifted, calls = [{"state": "idle"}] * 5000 + ragen_history(0, [1]), ragen_turns.sifted, []
    columns = {"messages_list": [ragen_messages(row, [1]) for row in range(200)], "history": [history] * 200}
    path = write_ragen(tmp_path / "a.pkl", columns, [1] * 200)
    monkeypatch.setattr(ragen_turns, "sifted", lambda history: calls.append(1) or sifted(history))
    assert [episode.reward for episode in DumpReader(path).episodes()] == [1] * 200
    assert len(calls) == 1
