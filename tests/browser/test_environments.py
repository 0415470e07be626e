import re
from itertools import count

import pytest
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg

from tests.support.browser import click_point, settle
from tests.support.chat_server import Hang, chat_server, completion


@pytest.fixture
def url(serve, tmp_path):
    (tmp_path / "results").mkdir()
    return serve(tmp_path / "results", env={"ROLLOUT_LENS_DATA": str(tmp_path / "data")})


def nudge(page, name, key, thumb=0):
    page.get_by_test_id("stSlider").filter(has_text=name).get_by_role("slider").nth(thumb).press(key)
    settle(page)


def test_sliders_change_the_table_and_the_task_and_rerun_only_their_section(page, url):
    sent = []
    page.on(
        "websocket", lambda socket: socket.on("framesent", lambda data: sent.append(BackMsg.FromString(data)))
    )
    page.goto(f"{url}/environments")
    rows, task = page.locator(".lens-axes tr:has(td)"), page.locator(".lens-task").first
    marked = page.locator('.lens-axes [aria-current="true"] td').first
    expect(rows).to_have_count(16)
    settle(page)
    before = task.inner_text()
    sent.clear()

    nudge(page, "Levels in the table", "ArrowLeft", thumb=1)
    expect(rows).to_have_count(15)
    nudge(page, re.compile(r"^Level\s*\d"), "ArrowRight")
    expect(marked).to_have_text("4")
    expect(task).not_to_have_text(before)
    nudge(page, "Override p_noise", "End")
    expect(page.get_by_text("Overridden: ")).to_be_visible()

    sections = [message.rerun_script.fragment_id for message in sent if message.HasField("rerun_script")]
    assert "" not in sections
    assert sections[0] == sections[1] != sections[2]
    page.reload()
    expect(marked).to_have_text("4")
    expect(rows).to_have_count(15)
    expect(page.get_by_text("p_noise: 0.040 → 0.300")).to_be_visible()


def test_a_probe_is_run_and_a_cell_of_its_map_opens_its_episodes(page, url):
    page.goto(
        f"{url}/environments?section=Probe&among=CART&among=Sokoban&policies=oracle&levels=1-2&episodes=7"
    )
    page.get_by_role("button", name="Run probe").click()
    expect(page.get_by_text("oracle: % success in 7 episodes")).to_be_visible()
    settle(page)
    click_point(page, trace=0, point=3)
    page.wait_for_url("**/episodes?*")
    expect(page.locator(".ep-place")).to_contain_text(re.compile("#21 saved probes/.*oracle · Sokoban"))
    expect(page.get_by_text(re.compile(r"\b7 episodes")).first).to_be_visible()

    page.goto(url)
    expect(page.get_by_test_id("stPlotlyChart").first).to_contain_text("oracle")


def test_a_person_plays_to_a_reward(page, url):
    def press(name):
        page.get_by_role("button", name=name).click()
        settle(page)

    page.goto(f"{url}/environments?section=Play&env=Sokoban&level=0")
    action = page.get_by_role("textbox", name="Your action")
    action.fill("<b>north</b>")
    press("Send")
    expect(page.get_by_text("That reply was not in the format.")).to_be_visible()
    expect(page.locator(".lens-parts tr", has_text="format")).to_contain_text("0.100")
    page.reload()
    expect(page.get_by_text("Not over after 1 turn")).to_be_visible()
    press("Take back")
    expect(action).to_have_value("<b>north</b>")
    for outcome in ("Not over after 1 turn", "Success (solved) after 2 turns"):
        press("Hint")
        expect(action).to_have_value(re.compile("<answer>"))
        press("Send")
        expect(page.get_by_text(outcome)).to_be_visible()
    expect(page.get_by_text("Reward 0.960")).to_be_visible()
    press("Save")
    expect(page.get_by_text("Saved as Sokoban-d0-human")).to_be_visible()


def test_a_probe_of_a_hanging_server_outlasts_a_reload_and_is_cancelled_and_resumed(page, serve, tmp_path):
    asked, hang = count(), Hang()

    def answer(body, headers):
        number = next(asked)
        if number == 5:
            return 400, {"error": "no such luck"}
        return hang if number == 2 else completion("<answer></answer>", reasoning="I give up.")

    (tmp_path / "results").mkdir()
    with chat_server(answer) as endpoint:
        model = ("--endpoint", endpoint, "--model", "tiny", "--timeout", 3600)
        url = serve(tmp_path / "results", *model, env={"ROLLOUT_LENS_DATA": str(tmp_path / "data")})
        page.goto(f"{url}/environments?section=Probe&among=Sokoban&policies=model&levels=0-1&episodes=20")
        page.get_by_role("button", name="Run probe").click()
        expect(page.get_by_text("39 of 40 episodes")).to_be_visible()
        expect(page.get_by_text("no such luck")).to_be_visible()

        page.reload()
        expect(page.get_by_text("39 of 40 episodes")).to_be_visible()
        for section in ("Episode", "Difficulty", "Probe"):
            page.get_by_role("radio", name=section).click()
            page.wait_for_url(f"**section={section}*")
            for _ in range(3):  # the progress bar reruns by itself, and must not bring the old address back
                page.wait_for_timeout(400)
                assert f"section={section}" in page.url
            expect(page.get_by_role("radio", name=section)).to_be_checked()
            expect(page.get_by_text("39 of 40 episodes")).to_have_count(1)

        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("Stopped after 39 of 40 episodes. Those are saved.")).to_be_visible()
        expect(page.get_by_text("so it may be biased").first).to_be_visible()
        assert hang.left.acquire(timeout=60)

        page.get_by_role("button", name="Resume").click()
        expect(page.get_by_text("model tiny: % success in 20 episodes")).to_be_visible()
        expect(page.get_by_role("button", name="Resume")).to_have_count(0)
    assert next(asked) == 42
