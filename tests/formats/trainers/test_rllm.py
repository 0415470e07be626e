from tests.support import trainer_files as files
from tests.support.dumps import chat, write_json
from tests.support.loaded import TOOL_TURNS, read, roles, values


def write_rllm(folder, *episodes, mode="train"):
    for number, episode in enumerate(episodes):
        write_json(folder / f"episodes/{mode}_step_2_epoch_0/episode_hash00_id{number}.json", episode)


def test_rllm_shows_a_repeated_chat_once_and_keeps_validation_apart(results):
    steps = [files.rllm_step(files.tool_chat(0)[:2], 0.25), files.rllm_step(files.tool_chat(0), 0.75)]
    write_rllm(results / "run", files.rllm_episode(0, 0, 1.0, steps=steps))
    write_rllm(results / "run", files.rllm_episode(0, 0, 0.0), mode="val")
    assert values(results, "run", "step", "env") == [("run/train", 2, "sums"), ("run/val", 2, "sums")]
    episode = read(results)[0]
    assert episode.messages[1:] == TOOL_TURNS
    assert [turn.reward for turn in episode.turn_records] == [0.25, 0.75]


def test_rllm_without_chats_and_with_several_agents(results):
    steps = [files.rllm_step([], observation=seen, thought="Hm.") for seen in ("Q", "R")]
    episode = files.rllm_episode(0, 0, 1.0, steps=steps)
    episode["trajectories"].append(
        {"name": "judge", "reward": 0.0, "steps": [files.rllm_step(chat("J", "Yes."))]}
    )
    write_rllm(results, episode)
    (episode,) = read(results)
    assert roles(episode) == ["user", "assistant", "user", "assistant", "note", "user", "assistant"]
    assert (episode.turns, episode.reward, episode.messages[1].reasoning) == (3, 0.5, "Hm.")
    assert episode.fields["agents"] == {"solver": {"reward": 1}, "judge": {"reward": 0}}


def test_rllm_endings(results):
    crashed = {
        "termination_reason": "error",
        "trajectories": [],
        "metadata": {"error": {"message": "no GPU"}},
    }
    endings = [crashed, {"termination_reason": "timeout"}, {"termination_reason": "max_turns_exceeded"}]
    write_rllm(
        results, *(files.rllm_episode(0, number, 0.0, **ending) for number, ending in enumerate(endings))
    )
    assert values(results, "success", "error", "truncated") == [
        (None, "no GPU", None),
        (False, "timeout", None),
        (False, None, True),
    ]
