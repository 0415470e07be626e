"""TextArena's games for one player."""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from rollout_core.envs.protocol import EnvSpec, StepResult
from rollout_core.episode import Message
from rollout_core.errors import UsageError
from rollout_core.text import shorten


def load_specs(names: str) -> list[EnvSpec]:
    try:
        import textarena
    except ImportError as error:
        raise UsageError(f"it needs the textarena extra: pip install textarena ({error})") from error
    return [_spec(textarena, name.strip()) for name in names.split(",")]


def _spec(textarena: Any, name: str) -> EnvSpec:
    try:
        TextArenaGame(textarena, name).reset(seed=0, difficulty=0, axes={})
    except AssertionError as error:
        raise UsageError(f"{name} does not start with one player, as a probe needs: {error}") from error
    return EnvSpec(
        id=f"textarena/{name}",
        make=partial(TextArenaGame, textarena, name),
        description=f"{name} as TextArena plays it. A success is a reward of 1 or more.",
        max_difficulty=0,
    )


class TextArenaGame:
    def __init__(self, textarena: Any, name: str) -> None:
        self._textarena, self._name = textarena, name

    def reset(self, *, seed: int, difficulty: int, axes: Mapping[str, float]) -> Sequence[Message]:
        self._luck = random.Random(seed).getstate()
        with self._own_luck():
            # Games and wrappers keep things from one episode to the next.
            self._game = self._textarena.make(self._name)
            self._game.reset(num_players=1, seed=seed)
        return self._news()

    def step(self, action: str) -> StepResult:
        with self._own_luck():
            done, _ = self._game.step(action=action)
        if not done:
            return StepResult(messages=self._news(), valid=not getattr(self._game.state, "error_count", 0))
        rewards, players = self._game.close()
        reward, invalid = rewards[0], players[0]["invalid_move"]
        said = players[0].get("reason") or ""
        success = reward >= 1 and not invalid
        return StepResult(
            messages=[*self._news(), *([Message("user", shorten(said, 2000))] if said else [])],
            reward=reward,
            terminated=True,
            success=success,
            valid=not invalid,
            reason="invalid_move" if invalid else "won" if success else "not_won",
        )

    def _news(self) -> list[Message]:
        """From beneath the wrappers, which would repeat the whole game in every message."""
        echo = self._textarena.ObservationType.PLAYER_ACTION
        texts = [text for _, text, kind in self._game.state.get_current_player_observation() if kind != echo]
        return [Message("user", "\n\n".join(texts))] if texts else []

    @contextmanager
    def _own_luck(self) -> Iterator[None]:
        """Games draw from the `random` module, which episodes that are played together would share."""
        others = random.getstate()
        random.setstate(self._luck)
        try:
            yield
        finally:
            self._luck = random.getstate()
            random.setstate(others)
