"""A sound environment, and copies of it that each have one fault."""

import itertools
import math
from dataclasses import replace
from random import Random

from rollout_core.envs import Axis, EnvSpec, Message, StepResult


class Unproven:
    def reset(self, *, seed, difficulty, axes):
        self.rng, self.difficulty = Random(seed), difficulty
        self.terms = [self.rng.randrange(1000, 9999) for _ in range(axes["terms"])]
        self.lucky = self.rng.random()
        return [Message("user", self.question())]

    def question(self):
        return "Add " + " and ".join(map(str, self.terms))

    def is_right(self, action):
        return action == str(sum(self.terms))

    def step(self, action):
        right = self.is_right(action)
        return StepResult(reward=float(right), terminated=True, success=right, reason="answered")

    def goal(self):
        return {"sum": sum(self.terms)}


class Sound(Unproven):
    def oracle(self):
        return str(sum(self.terms))


class AtChance(Sound):
    def is_right(self, action):
        return super().is_right(action) or self.lucky < 0.15


class Lenient(Sound):
    def is_right(self, action):
        return super().is_right(action) or self.lucky < 0.35


class Generous(Sound):
    def step(self, action):
        result = super().step(action)
        return replace(result, reward=max(result.reward, 0.3))


class EasierWhenHard(Sound):
    def is_right(self, action):
        return super().is_right(action) or self.lucky < 0.014 * self.difficulty


class ImpossibleAtSeven(Sound):
    def is_right(self, action):
        return self.difficulty != 7 and super().is_right(action)


class Unfilled(Sound):
    def question(self):
        return super().question() + (" for {customer_name}" if self.lucky < 0.3 else "")


class Forgetful(Sound):
    def __init__(self):
        self.played = itertools.count()

    def reset(self, *, seed, difficulty, axes):
        return super().reset(seed=seed + next(self.played), difficulty=difficulty, axes=axes)


class HashOrdered(Sound):
    def question(self):
        return f"{super().question()} ({' '.join(set('abcdefghijklmnop'))})"


class Brittle(Sound):
    def is_right(self, action):
        return (action == "nan" and round(math.nan)) or super().is_right(action)


class CrashesOnOddSeeds(Sound):
    def reset(self, *, seed, **rest):
        print("chatter from the environment")
        self.odd = seed % 2
        return super().reset(seed=seed, **rest)

    def step(self, action):
        if self.odd:
            raise RuntimeError("\x1b[31mboom ![](x.png)")
        return super().step(action)


class Deaf(Sound):
    def reset(self, *, seed, difficulty, axes):
        return super().reset(seed=seed, difficulty=difficulty, axes={"terms": 2})


TERMS = Axis(name="terms", at=lambda d: 2 + d, bounds=(2, 20))


def spec_of(env_class, **changes):
    return replace(EnvSpec(id=env_class.__name__, make=env_class, axes=[TERMS]), **changes)


SPECS = [spec_of(env) for env in (Sound, Unproven, ImpossibleAtSeven, HashOrdered, CrashesOnOddSeeds)]
SOURCE = "tests.support.toy_envs:SPECS"
