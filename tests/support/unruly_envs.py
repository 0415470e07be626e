"""Environments that hang, die or hold something that must be closed."""

import os
import time
from pathlib import Path

from rollout_core.envs import Message, StepResult
from tests.support.toy_envs import Sound, spec_of


def note(event):
    if log := os.environ.get("UNRULY_LOG"):
        with Path(log).open("a") as file:
            print(event, file=file)


class HangsOnSeed43(Sound):
    def __init__(self):
        note("made")

    def reset(self, *, seed, **rest):
        self.seed = seed
        return super().reset(seed=seed, **rest)

    def misbehave(self):
        note("hanging")
        time.sleep(3600)

    def step(self, action):
        if self.seed == 43:
            self.misbehave()
        return super().step(action)

    def close(self):
        note("closed")


class DiesOnSeed43(HangsOnSeed43):
    def misbehave(self):
        os._exit(7)


class TwoTurns(HangsOnSeed43):
    def step(self, action):
        if action == "wait":
            return StepResult(messages=[Message("user", "Go on.")])
        return super().step(action)


SPECS = [spec_of(env) for env in (Sound, HangsOnSeed43, DiesOnSeed43, TwoTurns)]
SOURCE = "tests.support.unruly_envs:SPECS"
