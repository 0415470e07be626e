from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from tests.support.browser import click_point, plotted, settle
from tests.support.health_runs import groups_of, write_run


def test_a_finding_and_a_point_lead_to_their_episodes(tmp_path, serve, page):
    def arrival():
        page.wait_for_url("**/episodes?*signal=*")
        settle(page)
        return {name: values[0] for name, values in parse_qs(urlsplit(page.url).query).items()}

    write_run(tmp_path / "ppo", groups_of([3, 2] * 9 + [0, 3]), groups_of([0, 0, 0, 1] * 5))
    address = serve(tmp_path) + "/health?topic=Dead+groups"
    page.goto(address)
    expect(page.get_by_text("The numbers", exact=True)).to_be_attached()
    settle(page)
    assert plotted(page, 1) == {"ppo": ([0, 10], [0.05, 0.75])}
    click_point(page, 0, 1, chart=1)
    assert arrival().items() >= {"run": "ppo", "step": "10", "signal": "dead_all_fail"}.items()

    page.goto(address)
    expect(page.get_by_text("The numbers", exact=True)).to_be_attached()
    expect(page.locator(".lens-finding").first).to_contain_text("collapse ppo change, from step 10")
    page.get_by_role("button", name="Episodes").first.click()
    assert arrival().items() >= {"run": "ppo", "step": "10", "signal": "unsolved_groups"}.items()
