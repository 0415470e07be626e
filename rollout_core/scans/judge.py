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
_DOES_NOT_FIT = "the transcript does not fit the model's context"
_SHOWN_AGAIN = 300  # characters of an unreadable reply


class JudgeRequest(NamedTuple):
    """One request that was answered."""

    characters: int  # that were sent
    usage: TokenUsage | None


class _PerhapsCutError(ContextOverflowError):
    """The tokens just fill a usual context. That may be chance, so it says nothing of other transcripts."""


class Judge:
    """Safe to call from many threads. It learns the context's size from the server's refusals."""

    def __init__(self, scan: Scan, client: ChatClient, context_tokens: int | None = None) -> None:
        self._scan, self._client = scan, client
        self._longest = longest_part(context_tokens)
        self._most_tokens = 0  # that the server has counted in one prompt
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
                if not isinstance(overflow, _PerhapsCutError):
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
        if reply.usage:
            self._check_that_it_fitted(reply, reply.usage)
        self.exchanges.append(JudgeRequest(sum(len(message.content) for message in messages), reply.usage))
        return reply

    def _check_that_it_fitted(self, reply: Reply, usage: TokenUsage) -> None:
        """The server may have cut the prompt to its context, or the prompt left the reply no room in it."""
        prompt, completion = usage.prompt_tokens, usage.completion_tokens or 0
        if reply.dropped_context and prompt >= _SMALLEST_CONTEXT:
            raise ContextOverflowError(_DOES_NOT_FIT, prompt + completion)
        with self._learning:
            self._most_tokens = max(self._most_tokens, prompt)
        filled = prompt + completion * reply.cut
        possible = (size for size in _USUAL_CONTEXTS if size >= self._most_tokens)
        if prompt > filled / 2 and any(0 <= size - filled <= 2 for size in possible):
            raise _PerhapsCutError(_DOES_NOT_FIT)


def longest_part(context_tokens: int | None) -> float:
    """In characters."""
    if context_tokens is None:
        return math.inf
    return max(SHORTEST_PART, _SHARE_OF_CONTEXT * CHARACTERS_PER_TOKEN * context_tokens)
