"""Whether the prompts changed, and which changes of behaviour may merely follow from that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rollout_core.analysis.behaviour.contrast import LEFT_UNEXPLAINED, A, B, contrast_of, within_strata
from rollout_core.analysis.behaviour.history import histories, onset_of
from rollout_core.analysis.behaviour.panel import Panel
from rollout_core.analysis.behaviour.phrases import changed_phrases
from rollout_core.analysis.behaviour.text_sample import TextSample
from rollout_core.analysis.behaviour.wording_index import Phrase, WordingIndex
from rollout_core.catalog.codes import Floats, Ints, Mask, combine
from rollout_core.stats import ALPHA
from rollout_core.text import percent, shorten

_LONGEST_PROMPT = 3000  # characters, once the lines that all prompts share are gone
_MOST_SHIFTS = 3
_MOSTLY_LEFT = 0.75  # of a change
_CLEAR = 4  # standard errors, since the row was picked from many
_LEAST_SHIFT = 0.1  # in the share of episodes


class PromptShift(NamedTuple):
    words: str  # such as: “Be brief” is in 0.0% of A's prompts and 100.0% of B's
    stratum: Ints  # for each episode of the text sample
    onset: int | None


class Prompts:
    """The prompts of a text sample."""

    def __init__(self, panel: Panel, sample: TextSample) -> None:
        self._panel, self._sample = panel, sample
        self._sided = sample.positions[: sample.on_sides]
        side = panel.side[self._sided]
        own = [{sample.prompts[at] for at in np.flatnonzero(side == which).tolist()} for which in (A, B)]
        self._index: WordingIndex | None = None
        self.shifts: list[PromptShift] = []
        env_shifts = self._env_shift() if all(own) else []
        self.has_unlike_envs = bool(env_shifts)
        # Successes and failures may well have different prompts, but no prompt changed for that.
        if not panel.question.by_outcome and all(own):
            self.shifts += env_shifts
            if own[0] != own[1]:
                self.shifts += self._wording_shifts()

    def doubt(self, values: Floats, onset: int | None, phrase: Phrase | None = None) -> str:
        """Why a change may be the prompts' doing, or nothing. `values` are for the panel's episodes."""
        known = np.flatnonzero(~np.isnan(values[self._sided]))
        side, values = self._panel.side[self._sided[known]], values[self._sided[known]]
        if not ((side == A).any() and (side == B).any()):
            return ""
        change = float(values[side == B].mean() - values[side == A].mean())

        def left_among_alike(stratum: Ints) -> float | None:
            weights = within_strata(side, stratum[known])
            return None if weights is None else float(weights @ values) / change if change else 1.0

        def is_clear_among_alike(stratum: Ints) -> bool:
            own = stratum[known]
            weights = within_strata(side, own)
            residuals = values - np.bincount(own, values)[own] / np.bincount(own)[own]
            return weights is None or abs(weights @ values) > _CLEAR * np.linalg.norm(weights * residuals)

        if phrase and self._index and (echoes := self._holders(self._index, phrase))[known].any():
            moved = echoes[known][side == B].mean() - echoes[known][side == A].mean()
            if moved / change > LEFT_UNEXPLAINED and (left_among_alike(echoes * 1) or 0) < LEFT_UNEXPLAINED:
                return "The phrase is in the prompts too, and changed there as well."
        for shift in self.shifts:
            left = left_among_alike(shift.stratum)
            if left is not None and left < LEFT_UNEXPLAINED:
                return "It goes with the change of prompts: among like prompts, most of it is gone."
            if left is not None and left < _MOSTLY_LEFT and not is_clear_among_alike(shift.stratum):
                return "It goes with the change of prompts: among like prompts, what is left may be chance."
            if left is None and self._coincide(onset, shift.onset):
                return "The prompts changed with it, so it may be their doing."
        return ""

    def _coincide(self, onset: int | None, other: int | None) -> bool:
        if onset is None or other is None:
            return True
        steps = np.unique(self._panel.step[self._panel.lines[-1][1]])
        return bool(abs(np.searchsorted(steps, onset) - np.searchsorted(steps, other)) <= 1)

    def _env_shift(self) -> list[PromptShift]:
        panel = self._panel
        env, side = panel.env[self._sample.positions], panel.side[self._sided]
        sided, envs = env[: len(side)], int(env.max()) + 1
        a, b = (np.bincount(sided[side == which], minlength=envs) / np.sum(side == which) for which in (A, B))
        moved = np.abs(b - a)
        if moved.sum() / 2 < _LEAST_SHIFT:
            return []
        most = int(moved.argmax())
        contrast = contrast_of(panel.env == most, panel.side, panel.problem, share=True)
        if contrast is None or contrast.p_value * envs >= ALPHA:
            return []
        return [
            PromptShift("the mix of environments differs", env, self._onset(env == most, contrast.difference))
        ]

    def _wording_shifts(self) -> list[PromptShift]:
        panel, sample = self._panel, self._sample
        codes: dict[str, int] = {}
        prompt = np.array([codes.setdefault(text, len(codes)) for text in sample.prompts], dtype=np.int64)
        # One text for each prompt of each side, problem by problem, and then those of other checkpoints.
        side, problem = panel.side[sample.positions], panel.problem[sample.positions]
        unit = combine((np.arange(len(prompt)) >= sample.on_sides) * 1, problem, side, prompt)
        firsts = np.unique(unit, return_index=True)[1]
        texts = _without_shared_lines(list(codes))
        self._index, self._unit = WordingIndex([texts[code] for code in prompt[firsts].tolist()]), unit
        sided = firsts[firsts < sample.on_sides]
        changed = changed_phrases(self._index, side[sided], problem[sided])
        shifts = []
        for found in [item for item in changed if abs(item.contrast.difference) >= _LEAST_SHIFT][
            :_MOST_SHIFTS
        ]:
            a, b = panel.question.names
            shares = (
                f"{percent(found.contrast.a)} of the prompts of {a} and {percent(found.contrast.b)} of {b}"
            )
            holders = self._holders(self._index, found.phrase)
            onset = self._onset(holders, found.contrast.difference)
            shifts.append(PromptShift(f"“{shorten(found.text, 160)}” is in {shares}", holders * 1, onset))
        return shifts

    def _holders(self, index: WordingIndex, phrase: Phrase) -> Mask:
        return index.holders(index.find(phrase))[self._unit]

    def _onset(self, holders: Mask, difference: float) -> int | None:
        if not self._panel.has_history:
            return None
        values = np.full(len(self._panel), np.nan)
        values[self._sample.positions] = holders
        onset = onset_of(self._panel, histories(self._panel, values, None, "rate")[-1], difference)
        return onset.step if onset else None


def _without_shared_lines(prompts: Sequence[str]) -> list[str]:
    """A long system prompt that never changes would crowd out the part that does."""
    shared = set(prompts[0].split("\n"))
    for prompt in prompts:
        shared.intersection_update(prompt.split("\n"))
    texts = ("\n".join(line for line in prompt.split("\n") if line not in shared) for prompt in prompts)
    half = _LONGEST_PROMPT // 2
    return [text if len(text) <= _LONGEST_PROMPT else f"{text[:half]}\n{text[-half:]}" for text in texts]
