import math
from random import Random

import pytest

from rollout_core.episode import Episode, Message, ToolCall
from rollout_core.measures.text_measures import marks_asked, marks_used, played_turns, repetitions


def said(*texts):
    return [Message("assistant", text) for text in texts]


@pytest.mark.parametrize(
    ("texts", "share"),
    [
        (["a b c a b c"], 1 / 4),
        (["a b c", "a b c"], 0),
        (["a a a a a", "x y z"], 2 / 4),
        (["好的好的好的"], 2 / 4),
        (["too short"], math.nan),
    ],
)
def test_repetition_is_within_each_reply(texts, share):
    assert repetitions([said(*texts)])[0] == pytest.approx(share, nan_ok=True)


def test_repetition_of_many_episodes_at_once_is_that_of_each_alone():
    random = Random(1)
    words = ["a", "ab", "é", "abcdefgh", "abcdefghi", "abcdefgh-1-abcdefgh", "abcdefgh-2-abcdefgh"]
    texts = [random.choice(" \n\t").join(random.choices(words, k=random.randint(3, 99))) for _ in range(200)]
    grams = [list(zip(text.split(), text.split()[1:], text.split()[2:], strict=False)) for text in texts]
    expected = [1 - len(set(own)) / len(own) for own in grams]
    assert repetitions([said(text) for text in texts]).tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("prompt", "marks"),
    [
        ("Reply <think> … </think> <answer> … </answer>", "<think> <answer>"),
        ("End with `#### <answer>`.", "####"),
        ("Put it in \\boxed{}.", "\\boxed{}"),
        ("#### Rules\n######\n#O####\n", ""),
    ],
)
def test_the_marks_that_a_prompt_asks_for(prompt, marks):
    assert marks_asked([Message("user", prompt)]) == marks


@pytest.mark.parametrize(
    ("reply", "marks"),
    [
        ("so</think><answer>1</answer>", "<think> <answer>"),
        ("<think>so<answer>1</answer>", "<answer>"),
        ("</answer>1<answer>", ""),
        ("#### 1,200\nThat is all.", "####"),
        ("#### 1. First step\nand so on", ""),
        ("I will answer after `####`.", ""),
    ],
)
def test_the_marks_that_a_reply_has(reply, marks):
    assert marks_used(*said(reply)) == marks


def test_reasoning_and_tool_calls_that_are_kept_apart_are_marks_too():
    assert marks_used(Message("assistant", "", (ToolCall("f", ""),), reasoning="so")) == "<think> <tool_call>"


def test_a_prompts_worked_example_is_not_a_turn():
    turns = played_turns(Episode(messages=said("example", "mine"), turns=1))
    assert [reply.content for reply, _ in turns] == ["mine"]
