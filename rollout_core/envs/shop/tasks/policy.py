"""POLICY: find the one store rule that covers the user's case and give its answer."""

import re
from collections.abc import Sequence
from random import Random
from typing import Any

from rollout_core.envs.shop import rewards
from rollout_core.envs.shop.actions import Answer, Call
from rollout_core.envs.shop.rewards import Grade
from rollout_core.envs.shop.rulebook import SUBJECTS, RuleCondition
from rollout_core.envs.shop.tasks.base import CONVERSATION_AXES, NextTurn, Task
from rollout_core.envs.shop.user import Detail

_OPENINGS = (
    'What is the "{}" in my case?',
    'Please tell me the "{}" that applies to me.',
    'I have a question about your "{}".',
    'Could you look up the "{}" for me?',
    'Before I buy, I need to know the "{}".',
)
_NUMBER_WITH_UNIT = re.compile(r"\$?(-?[0-9]+(?:\.[0-9]+)?) ?(?:%|percent|dollars|hours|days|months|points)?")


class PolicyQuestion(Task):
    id = "POLICY"
    description = "Store rules: find the one rule that covers the user's case and give its answer"
    instructions = (
        "Find the rule whose conditions all fit the user's case; a subject has up to 12 rules. Give its "
        "value alone, a number or a short text, as policy_answer."
    )
    axes = (*CONVERSATION_AXES, "B_branch")

    def draw(self, rng: Random) -> None:
        self.rule = self.shop.rulebook.rules_on(rng.choice(SUBJECTS))[0]
        self.wish = rng.choice(_OPENINGS).format(self.rule.title)
        self.details = [_fact(condition, rng) for condition in self.rule.conditions]

    def grade(self, answer: Answer) -> Grade:
        given, expected = answer.policy_answer, self.rule.answer
        if isinstance(expected, str):
            return rewards.policy_text(str(given), expected)
        if isinstance(given, str):
            number = _NUMBER_WITH_UNIT.fullmatch(given.strip().lower().replace(",", ""))
            given = float(number[1]) if number else None
        return rewards.policy_number(given, expected)

    def oracle(self) -> NextTurn:
        if self.shop.rulebook.searched:
            return NextTurn(answer={"policy_answer": self.rule.answer})
        return NextTurn([Call("policy.search", {"query": self.rule.title, "top_k": 12})])

    def goal(self) -> dict[str, Any]:
        return {"rule": self.rule.text, "policy_answer": self.rule.answer}


def _fact(condition: RuleCondition, rng: Random) -> Detail:
    label = condition.field.label
    allowed: Sequence[str | int] = condition.allowed
    value = rng.choice(allowed)
    return Detail(
        f'My {label} is "{value}".' if isinstance(value, str) else f"My {label} is {value}.", label.split()
    )
