"""A script that runs Inspect with its mock model, and writes logs/, running/ and converted/."""

import shutil
import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log, write_log_dir_manifest
from inspect_ai.model import (
    ChatMessageUser,
    ContentImage,
    ContentReasoning,
    ContentText,
    ModelOutput,
    ModelUsage,
    get_model,
)
from inspect_ai.scorer import includes, match
from inspect_ai.solver import generate, solver, use_tools
from inspect_ai.tool import tool

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


def refuse_network(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect") and not isinstance(arguments[1], str):
        raise RuntimeError("this evaluation must not use the network")


@tool
def add():
    async def execute(x: int, y: int):
        """Add two numbers.

        Args:
            x: The first.
            y: The second.
        """
        return x + y

    return execute


@solver
def interfere():
    async def solve(state, generate):
        if (state.sample_id, state.epoch) == ("broken", 1):
            raise RuntimeError("the sandbox is gone")
        if (state.sample_id, state.epoch) == ("broken", 2):
            shutil.copytree("logs", "running")
        return state

    return solve


def scripted_reply(messages, tools, tool_choice, config):
    if messages[-1].role == "tool":
        output = ModelOutput.from_content("mockllm", f"It is {messages[-1].text}")
    else:
        x, y = map(int, messages[0].text.split("+"))
        output = ModelOutput.for_tool_call("mockllm", "add", {"x": x, "y": y})
        output.message.content = [
            ContentReasoning(reasoning="The tool can add."),
            ContentText(text="Adding."),
        ]
    output.usage = ModelUsage()  # otherwise the mock downloads a tokenizer to count with
    return output


if __name__ == "__main__":
    sys.addaudithook(refuse_network)
    shown = [ContentText(text="2+3"), ContentImage(image=f"data:image/png;base64,{PIXEL}")]
    samples = [
        Sample([ChatMessageUser(content=shown)], target="5", id="right"),
        Sample("4+4", target="9", id="wrong"),
        Sample("0+0", target="0", id="broken"),
    ]
    task = Task(
        samples, solver=[interfere(), use_tools(add()), generate()], scorer=[match(), includes()], name="sums"
    )
    model = get_model("mockllm/model", custom_outputs=scripted_reply)
    (log,) = eval(
        task,
        model,
        epochs=2,
        fail_on_error=False,
        max_samples=1,
        log_buffer=1,
        log_dir="logs",
        display="none",
    )
    write_log_dir_manifest("logs")
    write_eval_log(read_eval_log(log.location), "converted/log.json")
