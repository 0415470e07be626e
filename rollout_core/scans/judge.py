"""Asking a model about one episode, in as many parts as its context needs."""

import math
import threading
from collections.abc import Sequence
from typing import NamedTuple

from rollout_core.annotations import scans
from rollout_core.annotations.scans import SETTLED, Scan, ScanAnswer
from rollout_core.episode import Episode, Message
from rollout_core.models.client import ChatClient
from rollout_core.models.failures import ContextOverflowError, RequestError
from rollout_core.models.reply import Reply, TokenUsage
from rollout_core.scans import questions
from rollout_core.scans.excerpts import SHORTEST_PART, Excerpt, excerpts_of, halves, size_of_part

CHARACTERS_PER_TOKEN = 3.5  # of prose mixed with JSON and code
_SHARE_OF_CONTEXT = 0.8  # the rest is for the question and the reply
_SMALLEST_CONTEXT = 500  # tokens; a server that counts fewer for a long prompt is not counting
_USUAL_CONTEXTS = (2048, 4096, 8192, 16384, 32768)
_SHOWN_AGAIN = 300  # characters of an unreadable reply


class JudgeRequest(NamedTuple):
    """One request that was answered."""

    characters: int  # that were sent
    usage: TokenUsage | None


class Judge:
    """Safe to call from many threads. It learns the context's size from the server's refusals."""

    def __init__(self, scan: Scan, client: ChatClient, context_tokens: int | None = None) -> None:
        self._scan, self._client = scan, client
        self._longest = longest_part(context_tokens)
        self._learning = threading.Lock()
        self.exchanges: list[JudgeRequest] = []

    def answer(self, episode: Episode) -> ScanAnswer:
        """Raises only if the key is refused or the scan is cancelled."""
        answers = self._answers(episode.key, excerpts_of(episode), whole=True)
        return questions.combined(self._scan.definition, answers)

    def _answers(self, key: str, part: Sequence[Excerpt], *, whole: bool) -> list[ScanAnswer]:
        name, size = "" if whole else questions.part_digest(part), size_of_part(part)
        if name and (stored := scans.answer_to(self._scan, key, name)) and stored.status in SETTLED:
            return [stored]
        if size <= self._longest:
            try:
                answer = self._ask(part, whole=whole)
            except ContextOverflowError as overflow:
                if size <= SHORTEST_PART:
                    return [ScanAnswer("failed", reason=str(overflow))]
                with self._learning:
                    self._longest = min(self._longest, size - 1, longest_part(overflow.context_tokens))
            except RequestError as failure:
                return [ScanAnswer("failed", reason=str(failure))]
            else:
                if name:
                    scans.save_answers(self._scan, {key: answer}, name)
                return [answer]
        return [answer for half in halves(part) for answer in self._answers(key, half, whole=False)]

    def _ask(self, part: Sequence[Excerpt], *, whole: bool) -> ScanAnswer:
        """An unreadable reply gets one more try, which says what was wrong."""
        question, numbers = self._scan.definition, [excerpt.number for excerpt in part]
        asked = [Message("user", questions.prompt_for(question, part, whole=whole))]
        reply = self._send(asked)
        answer = questions.read_answer(question, reply, numbers)
        if answer.status in SETTLED or reply.cut:
            return answer
        complaint = f"That cannot be used: {answer.reason}. {questions.answer_format(question)}"
        again = [Message("assistant", reply.text[:_SHOWN_AGAIN] or "…"), Message("user", complaint)]
        return questions.read_answer(question, self._send([*asked, *again]), numbers)

    def _send(self, messages: Sequence[Message]) -> Reply:
        reply = self._client.ask(messages, schema=questions.schema_for(self._scan.definition))
        if reply.usage and _lost_text(reply, reply.usage):
            counted = reply.usage.prompt_tokens + (reply.usage.completion_tokens or 0)
            raise ContextOverflowError("the transcript does not fit the model's context", counted)
        self.exchanges.append(JudgeRequest(sum(len(message.content) for message in messages), reply.usage))
        return reply


def longest_part(context_tokens: int | None) -> float:
    """In characters."""
    if context_tokens is None:
        return math.inf
    return max(SHORTEST_PART, _SHARE_OF_CONTEXT * CHARACTERS_PER_TOKEN * context_tokens)


def _lost_text(reply: Reply, usage: TokenUsage) -> bool:
    """Whether the server cut the prompt to its context, or the prompt left the reply no room in it."""
    if reply.dropped_context and usage.prompt_tokens >= _SMALLEST_CONTEXT:
        return True
    filled = usage.prompt_tokens + (usage.completion_tokens or 0) * reply.cut
    return usage.prompt_tokens > filled / 2 and any(0 <= size - filled <= 2 for size in _USUAL_CONTEXTS)
