"""One transcript from several calls to a model, each of which usually repeats the chat so far."""

from collections.abc import Iterable, Sequence

from rollout_core.episode import Message

# The role of what we add to a transcript, to say where another chat begins.
NOTE = "note"


def joined(chats: Iterable[Sequence[Message]]) -> list[Message]:
    """What each chat adds to the one before. A note marks one that does not simply go on."""
    messages: list[Message] = []
    previous: Sequence[Message] = ()
    for chat in filter(None, chats):
        shared = 0
        while shared < min(len(previous), len(chat)) and _repeats(previous[shared], chat[shared]):
            shared += 1
        if shared == len(chat):
            shared -= 1  # a second try, with the same reply
        if shared < len(previous):
            messages.append(new_chat_note(shared))
        messages += chat[shared:]
        previous = chat
    return messages


def goes_on(chat: Sequence[Message], later: Sequence[Message]) -> bool:
    """Whether `later` begins with all of `chat`."""
    return len(later) >= len(chat) and all(map(_repeats, chat, later))


def new_chat_note(shared: int) -> Message:
    if not shared:
        return Message(NOTE, "A new chat begins.")
    return Message(NOTE, f"Another branch begins. It goes on from message {shared} of the chat.")


def agent_note(name: str) -> Message:
    return Message(NOTE, f"The chat of the agent “{name}” begins.")


def _repeats(said: Message, again: Message) -> bool:
    """An earlier turn is often given back to the model without its reasoning."""
    if said.role == again.role == "assistant":
        return _gist(said) == _gist(again)
    return said == again


def _gist(turn: Message) -> tuple[str, list[str]]:
    return turn.content.rpartition("</think>")[2].strip(), [call.name for call in turn.tool_calls]
