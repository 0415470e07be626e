import re

import pytest
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg

from tests.support.browser import click_point, settle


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


def test_a_probe_can_be_cancelled(page, url):
    page.goto(f"{url}/environments?section=Probe&among=JOURNEY&policies=heuristic&levels=0-19&episodes=5000")
    page.get_by_role("button", name="Run probe").click()
    expect(page.get_by_text("of 100,000 episodes")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text(re.compile("Cancelled after .* Those are saved"))).to_be_visible()
