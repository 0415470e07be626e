from itertools import product

from rollout_core.formats.dialects import chat

CALL = {"id": "1", "type": "function", "function": {"name": "run", "arguments": '{"a": "\ud800"}'}}


def test_the_quick_way_with_calls_and_results_gives_what_the_general_one_does(monkeypatch):
    roles = ["assistant", "tool", "user", "Human", None]
    contents = ["text", "", None, 0, [{"type": "text", "text": "part"}]]
    calls = [
        None,
        [],
        "",
        [CALL, CALL],
        [CALL, "junk"],
        [{"function": {"name": "run", "arguments": {"a": 1}}}],
    ]
    extras = [{}, {"tool_call_id": "1", "name": "run"}, {"reasoning": "Hm"}]
    items = [
        {"role": role, "content": content, "tool_calls": listed} | extra
        for role, content, listed, extra in product(roles, contents, calls, extras)
    ]
    quick = chat.as_messages(items)
    assert sum(chat._usual_call_or_result(item) is not None for item in items) > 50
    monkeypatch.setattr(chat, "_usual_call_or_result", lambda item: None)
    assert quick == chat.as_messages(items)
