"""Chats decoded with their special tokens, in the templates of the common model families."""

import re
from typing import NamedTuple

import orjson

from rollout_core.episode import Message, ToolCall
from rollout_core.formats.dialects.chat import as_text
from rollout_core.formats.dialects.stripped_chat import split_chat


class _Template(NamedTuple):
    sign: str  # in every prompt
    header: re.Pattern[str]  # its one group is the role


_TEMPLATES = tuple(
    _Template(sign, re.compile(header))
    for sign, header in (
        ("<|im_middle|>", r"<\|im_(?:system|user|assistant)\|>(\w{1,40})<\|im_middle\|>"),  # Kimi
        ("<|im_start|>", r"<\|im_start\|>(\w{1,40})(?:\n|<\|im_sep\|>|\Z)"),  # Qwen, SmolLM, Phi-4
        ("<|start_header_id|>", r"<\|start_header_id\|>(\w{1,40})<\|end_header_id\|>\n{0,2}"),  # Llama
        ("<|start_of_role|>", r"<\|start_of_role\|>(\w{1,40})<\|end_of_role\|>"),  # Granite
        ("<start_of_turn>", r"<start_of_turn>(\w{1,40})\n?"),  # Gemma
        ("<|start|>", r"<\|start\|>([\w.]{1,80})(?:<\|message\|>)?"),  # gpt-oss
        ("<｜User｜>", "<｜(User|Assistant|tool▁outputs?▁begin|tool▁outputs?▁end(?=｜>[^<]))｜>"),  # DeepSeek
        ("<|user|>", r"<\|(system|user|assistant|observation)\|>\n?"),  # GLM, OLMo, Phi-3
        ("[INST]", r"\[(SYSTEM_PROMPT|INST|/INST|TOOL_RESULTS|/TOOL_RESULTS)\] ?"),  # Mistral
    )
)
_STARTS = ("<|begin_of_text|>", "<｜begin▁of▁sentence｜>", "<|endoftext|>", "<bos>", "<s>", "[gMASK]<sop>")
_ENDS = (
    *("<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<end_of_turn>", "<eos>"),
    *("<|end|>", "<|return|>", "<|call|>", "<｜end▁of▁sentence｜>", "</s>", "[/SYSTEM_PROMPT]"),
    *("<｜tool▁output▁end｜>", "<｜tool▁outputs▁end｜>"),
)
_ROLES = {"model": "assistant", "/inst": "assistant", "/tool_results": "assistant", "inst": "user"}
_ROLES |= {"developer": "system", "system_prompt": "system", "environment": "tool", "ipython": "tool"}
_ROLES |= {"observation": "tool", "tool_results": "tool"}
_ROLES |= {"tool▁outputs▁begin": "tool", "tool▁output▁begin": "tool"}
_ROLES |= {"tool▁outputs▁end": "assistant", "tool▁output▁end": "assistant"}
_CHANNEL = re.compile(r"([^<]{0,200}<\|channel\|>(\w{1,40}).{0,200}?)<\|message\|>", re.DOTALL)
_RECIPIENT = re.compile(r"to=(?:functions\.)?([\w.-]+)")


def split_templated(prompt: str, output: str) -> tuple[list[Message], list[Message]]:
    """The messages of the prompt, and those of the output, which begins as the assistant's.

    Only the prompt's own template divides the output. Without one, bare role lines do, as in verl's dumps.
    """
    template = _template_of(prompt)
    if template is None:
        return split_chat(prompt, without_end(output))
    pieces = _pieces(template, prompt)
    # What follows the last header is the template's start of the reply, such as "<think>".
    started = pieces.pop().content if _is_open_reply(pieces[-1]) else ""
    return _messages(pieces), _messages(_pieces(template, started + output, "assistant"))


def split_after_chat(output: str) -> list[Message]:
    """The messages of an output whose prompt is not there as text, to show the template."""
    template = _template_of(output)
    return _messages(_pieces(template, output, "assistant") if template else [Message("assistant", output)])


def templated_messages(text: str, role: str = "user") -> list[Message]:
    """A whole chat, or a piece of one. Text without a template is one message of `role`."""
    template = _template_of(text)
    if template is None:
        return [Message(role, text)]
    return _messages(_pieces(template, text))


def is_templated(text: str) -> bool:
    return _template_of(text) is not None


def awaits_reply(prompt: str) -> bool:
    """Whether it ends as a template leaves it for the model to go on."""
    template = _template_of(prompt)
    return template is not None and _is_open_reply(_pieces(template, prompt)[-1])


def without_end(text: str) -> str:
    """Less the tokens that end a turn or pad it, and the line break that a template puts after them."""
    stop = len(text)
    while True:
        end = stop - text.endswith("\n", 0, stop)
        if not text.endswith(_ENDS, 0, end):
            return text[:stop]
        stop = end - next(len(token) for token in _ENDS if text.endswith(token, 0, end))


def reply_of(text: str) -> Message:
    """A model's turn. The well-formed calls at its end become tool calls, and any other stays as written."""
    calls: list[ToolCall] = []
    stop = len(text)
    while (start := text.rfind("<tool_call>", 0, stop)) >= 0 and (call := _written_call(text[start:stop])):
        calls.append(call)
        stop = start
    return Message("assistant", text[:stop].rstrip() if calls else text, tuple(reversed(calls)))


def _template_of(text: str) -> _Template | None:
    """That whose sign comes first, since a question may quote another."""
    found = [(at, template) for template in _TEMPLATES if (at := text.find(template.sign)) >= 0]
    if not found:
        return None
    template = min(found, key=lambda pair: pair[0])[1]
    return template if template.header.search(text) else None


def _pieces(template: _Template, text: str, first_role: str = "system") -> list[Message]:
    """Text before a prompt's first header is its system prompt, as in DeepSeek's template."""
    first, *rest = template.header.split(text)
    if first_role == "system":
        for token in _STARTS:
            first = first.removeprefix(token)
    pieces = [Message(first_role, first)] if first.strip() or first_role != "system" else []
    for name, content in zip(rest[::2], rest[1::2], strict=True):
        role = "tool" if "." in name else _ROLES.get(name.lower(), name.lower())  # as in functions.search
        pieces.append(Message(role, content))
    return pieces


def _is_open_reply(piece: Message) -> bool:
    return piece.role == "assistant" and without_end(piece.content) == piece.content


def _messages(pieces: list[Message]) -> list[Message]:
    messages: list[Message] = []
    for number, (role, written, *_) in enumerate(pieces):
        if not written and (0 < number == len(pieces) - 1 or role == "tool"):
            continue  # a header that nothing followed
        text = without_end(written)
        if channel := _CHANNEL.match(text):
            _add_channel(messages, role, channel, text[channel.end() :])
        elif role == "assistant":
            messages.append(reply_of(text))
        else:
            messages += _results(text) or [Message(role, text)]
    return messages


def _add_channel(messages: list[Message], role: str, channel: re.Match[str], text: str) -> None:
    """gpt-oss writes one turn as several messages: its reasoning, then a call or its answer."""
    if role != "assistant":
        messages.append(Message(role, text))
        return
    turn = messages.pop() if messages and messages[-1].role == role else Message(role, "")
    if recipient := _RECIPIENT.search(channel[1]):
        turn = turn._replace(tool_calls=(*turn.tool_calls, ToolCall(recipient[1], text)))
    elif channel[2] == "analysis":
        turn = turn._replace(reasoning="\n".join(filter(None, (turn.reasoning, text))))
    else:
        turn = turn._replace(content="\n".join(filter(None, (turn.content, text))))
    messages.append(turn)


def _written_call(text: str) -> ToolCall | None:
    body, closed, after = text.removeprefix("<tool_call>").rpartition("</tool_call>")
    try:
        call = orjson.loads(body) if closed and not after.strip() else None
    except orjson.JSONDecodeError:
        return None
    if (
        not isinstance(call, dict)
        or call.keys() != {"name", "arguments"}
        or not isinstance(call["name"], str)
    ):
        return None
    return ToolCall(call["name"], as_text(call["arguments"]))


def _results(text: str) -> list[Message]:
    """Qwen's template gives a tool's results as a turn of the user's. Empty for any other turn."""
    if not text.lstrip().startswith("<tool_response>"):
        return []
    results = [block.strip() for block in text.split("<tool_response>")[1:]]
    if not all(result.endswith("</tool_response>") for result in results):
        return []
    return [Message("tool", result.removesuffix("</tool_response>").rstrip()) for result in results]
