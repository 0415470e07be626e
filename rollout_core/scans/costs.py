"""What the rest of a scan will take, judged from a few of its episodes."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from rollout_core.analysis.readable import readable_episodes
from rollout_core.annotations.scans import Definition
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Ints
from rollout_core.scans.excerpts import excerpts_of
from rollout_core.scans.judge import CHARACTERS_PER_TOKEN, JudgeRequest
from rollout_core.scans.questions import prompt_for

TRIAL = 10  # episodes
_MEASURED = 40  # episodes
_USUAL_REPLY = 80  # tokens, without reasoning


class Cost(NamedTuple):
    requests: int
    prompt_tokens: int
    reply_tokens: int
    counted: bool  # from the server's own counts in a trial, and not from characters alone


def spread_out(ids: Ints, count: int) -> Ints:
    return ids[np.linspace(0, len(ids) - 1, min(count, len(ids))).astype(np.int64)]


def trial_ids(catalog: Catalog, ids: Ints) -> Ints:
    """The first drawn of checkpoints from all over the scan, so that the scan reuses their answers."""
    firsts = np.sort(np.unique(catalog.columns.checkpoint[ids], return_index=True)[1])
    each = math.ceil(TRIAL / max(len(firsts), 1))
    places = np.unique((firsts[:, None] + np.arange(each)).ravel())
    return spread_out(ids[places[places < len(ids)]], TRIAL)


def measured_ids(ids: Ints) -> tuple[int, ...]:
    return tuple(spread_out(ids, _MEASURED).tolist())


def mean_prompt_size(catalog: Catalog, question: Definition, ids: Sequence[int], tokenizer: Any) -> float:
    """In characters. An episode without text is not sent."""
    readables = readable_episodes(catalog, np.array(ids, dtype=np.int64), tokenizer)
    return fmean(
        len(prompt_for(question, excerpts_of(episode), whole=True)) * has_reply
        for episode, has_reply in readables
    )


def cost_of(
    episodes: int, prompt_size: float, exchanges: Sequence[JudgeRequest] = (), tried: int = 0
) -> Cost:
    """`exchanges` are those of a trial on `tried` episodes, in which some may have been split or retried."""
    requests = round(episodes * max(len(exchanges) / tried, 1)) if tried else episodes
    per_token, reply = CHARACTERS_PER_TOKEN, float(_USUAL_REPLY)
    if counted := [(characters, usage) for characters, usage in exchanges if usage]:
        per_token = sum(sent for sent, _ in counted) / sum(usage.prompt_tokens for _, usage in counted)
        reply = fmean(usage.completion_tokens or _USUAL_REPLY for _, usage in counted)
    return Cost(requests, round(episodes * prompt_size / per_token), round(requests * reply), bool(counted))
