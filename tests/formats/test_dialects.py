"""The ways of writing a chat."""

import base64

import pytest

from rollout_core.episode import Image, Message, ToolCall
from rollout_core.formats.dialects.calls import joined
from rollout_core.formats.dialects.chat import as_messages
from rollout_core.formats.dialects.responses import response_messages
from rollout_core.formats.dialects.templated import reply_of, split_templated
from tests.support.trainer_files import CALL, WRITTEN_CALL, output_text, templated

CALC = ToolCall("calc", '{"expr": "2*3"}')
PIXELS = base64.b64encode(b"pixels").decode()
# A prompt with the system prompt S and the question Q, and an output of A, the user's R, and B.
TEMPLATES = {
    "ChatML": (
        "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\nQ<|im_end|>\n<|im_start|>assistant\n",
        "A<|im_end|>\n<|im_start|>user\nR<|im_end|>\n<|im_start|>assistant\nB<|im_end|>\n<|endoftext|>",
    ),
    "Llama": (
        "<|begin_of_text|><|start_header_id|>system<|end_header_id|>\n\nS<|eot_id|>"
        "<|start_header_id|>user<|end_header_id|>\n\nQ<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
        "A<|eot_id|><|start_header_id|>user<|end_header_id|>\n\nR<|eot_id|>"
        "<|start_header_id|>assistant<|end_header_id|>\n\nB<|eot_id|>",
    ),
    "Gemma": (
        "<bos><start_of_turn>system\nS<end_of_turn>\n<start_of_turn>user\nQ<end_of_turn>\n<start_of_turn>model\n",
        "A<end_of_turn>\n<start_of_turn>user\nR<end_of_turn>\n<start_of_turn>model\nB<end_of_turn>",
    ),
    "DeepSeek": (
        "<｜begin▁of▁sentence｜>S<｜User｜>Q<｜Assistant｜>",
        "A<｜end▁of▁sentence｜><｜User｜>R<｜Assistant｜>B<｜end▁of▁sentence｜>",
    ),
    "GLM": ("[gMASK]<sop><|system|>\nS<|user|>\nQ<|assistant|>", "A<|user|>\nR<|assistant|>\nB<|user|>"),
    "Mistral": ("<s>[SYSTEM_PROMPT]S[/SYSTEM_PROMPT][INST]Q[/INST]", "A</s>[INST]R[/INST]B</s>"),
    "Kimi": (
        "<|im_system|>system<|im_middle|>S<|im_end|><|im_user|>user<|im_middle|>Q<|im_end|>"
        "<|im_assistant|>assistant<|im_middle|>",
        "A<|im_end|><|im_user|>user<|im_middle|>R<|im_end|><|im_assistant|>assistant<|im_middle|>B<|im_end|>",
    ),
    "no special tokens": ("system\nS\nuser\nQ\nassistant\n", "A\nuser\nR\nassistant\nB"),
}


def said(messages):
    return [(message.role, message.content) for message in messages]


@pytest.mark.parametrize("family", TEMPLATES)
def test_each_template_gives_the_same_chat(family):
    asked, replied = split_templated(*TEMPLATES[family])
    assert said(asked) == [("system", "S"), ("user", "Q")]
    assert said(replied) == [("assistant", "A"), ("user", "R"), ("assistant", "B")]


def test_the_channels_of_gpt_oss_are_one_turn():
    _, replied = split_templated(
        "<|start|>user<|message|>Q<|end|><|start|>assistant",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>commentary to=functions.calc "
        '<|constrain|>json<|message|>{"expr": "2*3"}<|call|><|start|>functions.calc to=assistant'
        "<|channel|>commentary<|message|>6<|end|><|start|>assistant<|channel|>final<|message|>Six.<|return|>",
    )
    assert replied == [
        Message("assistant", "", (CALC,), reasoning="Hm."),
        Message("tool", "6"),
        Message("assistant", "Six."),
    ]


def test_written_calls_and_results_become_messages():
    _, replied = split_templated(templated(0), WRITTEN_CALL + "Six.")
    assert replied == [
        Message("assistant", "Let me see.", (CALC,)),
        Message("tool", "6"),
        Message("assistant", "Six."),
    ]


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"name": "calc", "arguments": {</tool_call>',
        '<tool_call>{"name": "calc", "arguments": {}}',
        '<tool_call>{"name": "calc", "arguments": {}}</tool_call> It gave 6.',
    ],
)
def test_a_faulty_call_stays_as_the_model_wrote_it(text):
    assert reply_of(text) == Message("assistant", text)


def test_the_start_of_the_reply_leaves_the_prompt_and_worked_examples_stay():
    prompt = templated(0) + "Zero.<|im_end|>\n" + templated(1) + "<think>\n"
    asked, replied = split_templated(prompt, "Hm.</think>One.")
    assert [message.role for message in asked] == ["user", "assistant", "user"]
    assert said(replied) == [("assistant", "<think>\nHm.</think>One.")]


def test_another_templates_tokens_are_text_and_an_empty_reply_is_a_turn():
    assert said(split_templated(templated(0), "Say <|user|> or [INST].")[1]) == [
        ("assistant", "Say <|user|> or [INST].")
    ]
    assert said(split_templated(templated(0), "")[1]) == [("assistant", "")]


@pytest.mark.parametrize(
    "calls",
    [
        [CALL],
        [CALL["function"]],
        [{"function": "calc", "arguments": {"expr": "2*3"}}],
        [{"function_name": "calc", "arguments": {"expr": "2*3"}}],
        '[{"function": {"name": "calc", "arguments": {"expr": "2*3"}}}]',
    ],
)
def test_every_spelling_of_a_call(calls):
    assert as_messages([{"role": "assistant", "content": None, "tool_calls": calls}]) == [
        Message("assistant", "", (CALC,))
    ]


def test_parts_hold_reasoning_images_and_results():
    thoughts = [
        {"type": "reasoning", "reasoning": "Hm."},
        {"type": "reasoning", "reasoning": "cipher", "redacted": True, "summary": "In short."},
    ]
    picture = {"type": "image", "source": {"type": "base64", "data": PIXELS}}
    result = {"type": "tool_result", "content": [{"type": "text", "text": "6"}, picture]}
    assert as_messages(
        [
            {
                "role": "user",
                "content": [{"type": "input_image", "image_url": f"data:image/png;base64,{PIXELS}"}],
            },
            {"finish_reason": "stop", "message": {"role": "assistant", "content": thoughts}},
            {"role": "user", "content": [result, {"type": "text", "text": "Go on."}]},
            {"role": "assistant", "content": None, "refusal": "No."},
        ]
    ) == [
        Message("user", "", images=(Image(b"pixels"),)),
        Message("assistant", "", reasoning="Hm.\nIn short."),
        Message("tool", "6", images=(Image(b"pixels"),)),
        Message("user", "Go on."),
        Message("assistant", "No."),
    ]


def test_the_items_of_one_turn_are_one_message():
    call = {"type": "function_call", **CALL["function"]}
    result = {"type": "function_call_output", "output": "6"}
    thought = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]}
    items = [
        thought,
        output_text("Twice."),
        call,
        call,
        result,
        result,
        output_text("Six."),
        output_text("Well?"),
    ]
    assert response_messages(items) == [
        Message("assistant", "Twice.", (CALC, CALC), reasoning="Hm."),
        Message("tool", "6"),
        Message("tool", "6"),
        Message("assistant", "Six."),
        Message("assistant", "Well?"),
    ]


def test_calls_that_repeat_the_chat_add_only_what_is_new():
    asked, thinking = Message("user", "Q"), Message("assistant", "<think>Hm.</think>A")
    later = [asked, Message("assistant", "A"), Message("user", "R"), Message("assistant", "B")]
    assert joined([[asked, thinking], later]) == [asked, thinking, *later[2:]]
    afresh = joined([[asked, thinking], later[2:]])
    assert [message.role for message in afresh] == ["user", "assistant", "note", "user", "assistant"]
