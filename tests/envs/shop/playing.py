"""Playing shop episodes in tests, without the probe."""

import json
from random import Random

from rollout_core.envs.protocol import StepResult
from rollout_core.envs.shop import AXES, SPECS
from rollout_core.episode import Message

SPEC = {spec.id: spec for spec in SPECS}
IDS = list(SPEC)


class Game:
    """One episode, played a step at a time."""

    def __init__(self, env_id, seed=0, d=0, env=None, **overrides):
        self.env = env or SPEC[env_id].make()
        self.env_id = env_id
        axes = {axis.name: axis.at(d) for axis in AXES} | overrides
        self.messages = list(self.env.reset(seed=seed, difficulty=d, axes=axes))
        self.rng = Random(seed)
        self.last = StepResult()

    @property
    def over(self):
        return self.last.terminated or self.last.truncated

    @property
    def goal(self):
        return self.env.goal()

    @property
    def heard(self):
        return self.messages[-1].content

    def send(self, text):
        self.last = self.env.step(text)
        self.messages += [Message("assistant", text), *self.last.messages]
        return self.last

    def say(self, message="Hm.", *calls, answer=None):
        tool_calls = [{"name": name, "args": args} for name, args in calls]
        return self.send(
            json.dumps({"assistant_message": message, "tool_calls": tool_calls, "answer": answer})
        )

    def call(self, name, **args):
        """The tool's message, with `result` and `error`."""
        return json.loads(self.say("Hm.", (name, args)).messages[0].content)

    def result(self, name, **args):
        outcome = self.call(name, **args)
        assert outcome["error"] is None
        return outcome["result"]

    def answer(self, *calls, done=True, **fields):
        return self.say("Hm.", *calls, answer={"env": self.env_id, "done": done, **fields})

    def play(self, policy):
        """Finish with a policy, given by name or as a function."""
        while not self.over:
            if policy == "oracle":
                self.send(self.env.oracle())
            else:
                self.send(SPEC[self.env_id].policies.get(policy, policy)(self.messages, self.rng))
        return self


def first_game(env_id, fits, **settings):
    """The game of the lowest seed whose goal `fits`."""
    return next(game for seed in range(1000) if fits((game := Game(env_id, seed, **settings)).goal))
