import pytest

from rollout_core.episode import Episode, Message, Turn
from rollout_core.transcript.terminal import episode_passages


@pytest.mark.parametrize(
    ("turns", "records", "labels"),
    [
        (2, 2, ["[assistant, turn 1, reward 0.000]", "[assistant, turn 2, reward 1.000]"]),
        (5, 2, ["[assistant, turn 4, reward 0.000]", "[assistant, turn 5, reward 1.000]"]),
        (1, 1, ["[assistant]", "[assistant]"]),  # the first reply is a worked example in the prompt
    ],
)
def test_a_reply_gets_a_turn_and_a_reward_only_where_they_are_its_own(turns, records, labels):
    episode = Episode(
        messages=[Message(role, "text") for role in ("user", "assistant") * 2],
        turns=turns,
        turn_records=[Turn(reward=float(turn)) for turn in range(records)],
    )
    lines = [passage.text.strip() for passage in episode_passages(episode, None)]
    assert [line for line in lines if line.startswith("[assistant")] == labels
