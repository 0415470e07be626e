"""What a folder gives when it is loaded, for the tests of the trainers' formats."""

import rollout_core
from rollout_core.catalog.catalog import open_catalog
from rollout_core.episode import Message, ToolCall
from rollout_core.runs.plan import Choices
from tests.support.trainer_files import ANSWER

CALC = ToolCall("calc", '{"expr": "2*3"}')
TOOL_TURNS = [
    Message("assistant", "Let me see.", (CALC,)),
    Message("tool", "6"),
    Message("assistant", ANSWER),
]


def read(path, **choices):
    dump = rollout_core.load(path, **choices)
    assert dump.warnings == []
    return dump.episodes


def values(path, *names):
    rows = [tuple(getattr(episode, name) for name in names) for episode in read(path)]
    return rows if len(names) > 1 else [row[0] for row in rows]


def remarks(path):
    return " ".join(remark for dump in open_catalog([path], Choices()).dumps for remark in dump.info.remarks)


def roles(episode):
    return [message.role for message in episode.messages]
