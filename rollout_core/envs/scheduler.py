"""The adaptive curriculum: a window of difficulties that moves up as its top level is mastered."""

from dataclasses import dataclass
from random import Random

BATCH = 32
PROMOTION_RATE = 0.9
WINDOW = 5


@dataclass
class Scheduler:
    """For one environment. The window never moves down."""

    max_difficulty: int | None = None
    low: int = 0
    high: int = 0
    _played: int = 0
    _won: int = 0

    def draw(self, rng: Random) -> int:
        return rng.randint(self.low, self.high)

    def report(self, difficulty: int, success: bool) -> None:
        if difficulty != self.high:
            return
        self._played += 1
        self._won += success
        if self._played < BATCH:
            return
        if self._won >= PROMOTION_RATE * BATCH and self.high != self.max_difficulty:
            self.high += 1
            self.low = max(self.low, self.high - WINDOW + 1)
        self._played = self._won = 0
