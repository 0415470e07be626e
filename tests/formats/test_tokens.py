import json

import numpy as np
import pytest

from rollout_core.errors import LensError
from rollout_core.formats.reading import DumpReader
from rollout_core.formats.tokens import (
    contradicts_text,
    decode,
    load_tokenizer,
    row_tokens,
    token_texts,
    with_decoded_text,
)
from tests.support.dataproto_files import write_dataproto
from tests.support.dumps import chat
from tests.support.tokens import END, write_id_dump, write_tokenizer


@pytest.fixture
def tokenizer(tmp_path):
    return load_tokenizer(str(write_tokenizer(tmp_path / "bytes")))


def said(path, tokenizer):
    reading = DumpReader(path)
    episodes = (with_decoded_text(episode, reading.batch, tokenizer) for episode in reading.episodes())
    return [[(message.role, message.content) for message in episode.messages] for episode in episodes]


def test_turns_are_the_runs_of_the_mask_without_padding(tmp_path, tokenizer):
    assert said(write_id_dump(tmp_path / "a.pkl"), tokenizer) == [
        [("user", "Hi?"), ("assistant", "go"), ("tool", "12"), ("assistant", "ok")],
        [("user", "Hi?"), ("assistant", "no")],
    ]


def test_text_that_the_dump_holds_is_kept(tmp_path, tokenizer):
    prompted = write_id_dump(tmp_path / "a.pkl", raw_prompt=[chat("Hi? there")] * 2)
    assert said(prompted, tokenizer)[1] == [("user", "Hi? there"), ("assistant", "no")]
    whole = write_id_dump(tmp_path / "b.pkl", messages=[chat("a", "b")] * 2)
    assert said(whole, tokenizer)[1] == [("user", "a"), ("assistant", "b")]


def test_a_worked_example_in_the_prompt_is_not_taken_for_the_response(tmp_path, tokenizer):
    path = write_id_dump(tmp_path / "a.pkl", raw_prompt=[chat("1 + 1?", "2", "Hi?")] * 2)
    assert said(path, tokenizer)[1][1:] == [("assistant", "2"), ("user", "Hi?"), ("assistant", "no")]


def test_without_an_attention_mask_the_response_mask_finds_the_padding(tmp_path, tokenizer):
    tensors = {"responses": np.array([[*b"ab00"]]), "response_mask": np.array([[1, 1, 0, 0]])}
    assert said(write_dataproto(tmp_path / "a.pkl", tensors, {}, {}), tokenizer) == [[("assistant", "ab")]]


def test_values_line_up_with_the_response(tmp_path):
    tokens = row_tokens(DumpReader(write_id_dump(tmp_path / "a.pkl")).batch, 1)
    assert (tokens.ids.tolist(), tokens.prompt_length) == ([*b"Hi?no", END], 3)
    np.testing.assert_array_equal(tokens.values["old_log_probs"], [np.nan] * 3 + [-8, -9, -10])


def test_ragen_values_are_one_shorter_than_the_sequence(tmp_path):
    tensors = {
        "input_ids": np.array([[9, 1, 2, 3, 4]]),
        "responses": np.array([[1, 2, 3, 4]]),
        "attention_mask": np.array([[0, 1, 1, 1, 1]]),
        "loss_mask": np.array([[0, 0, 1, 1]]),
    }
    tokens = row_tokens(DumpReader(write_dataproto(tmp_path / "a.pkl", tensors, {}, {})).batch, 0)
    assert (tokens.ids[tokens.generated].tolist(), tokens.prompt_length) == ([3, 4], 2)


def test_a_character_of_several_tokens_goes_to_the_last(tokenizer):
    assert token_texts(tokenizer, [*"a→ b".encode(), END]) == ["a", "", "", "→", " ", "b", "<end>"]


def test_ids_beyond_the_vocabulary_are_shown(tokenizer):
    assert decode(tokenizer, [97, 999, -100, 98]) == "a⟨999⟩⟨-100⟩b"


@pytest.mark.parametrize(("prompt", "wrong"), [("Hi?", False), ("Something else", True)])
def test_another_models_tokenizer_is_noticed(tmp_path, tokenizer, prompt, wrong):
    reading = DumpReader(write_id_dump(tmp_path / "a.pkl", raw_prompt=[chat(prompt)] * 2))
    assert contradicts_text(next(reading.episodes()), reading.batch, tokenizer) is wrong


def test_a_tokenizer_that_cannot_be_loaded_gives_the_cause(tmp_path):
    with pytest.raises(LensError, match="no such folder"):
        load_tokenizer(str(tmp_path / "absent"))
    with pytest.raises(LensError, match=r"has no tokenizer\.json"):
        load_tokenizer(str(tmp_path))
    (tmp_path / "tokenizer.json").write_text("{")
    with pytest.raises(LensError, match="cannot load the tokenizer"):
        load_tokenizer(str(tmp_path))


def test_gpt2_gives_the_true_responses(corpus):
    try:
        gpt2 = load_tokenizer("openai-community/gpt2")
    except LensError as fault:
        pytest.skip(f"the hub cannot be reached: {fault}")
    truth = json.loads((corpus / "dataproto" / "truth.json").read_text())
    expected = {name: text for name, facts in truth.items() if (text := facts.get("response_text_row0"))}
    assert len(expected) > 40
    assert {name: said(corpus / "dataproto" / name, gpt2)[0][-1][1] for name in expected} == expected
