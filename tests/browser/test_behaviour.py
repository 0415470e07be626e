from playwright.sync_api import expect

from tests.support.browser import settle


def test_a_newcomer_finds_the_demos_hack_and_then_its_episodes(serve, page):
    page.goto(serve())
    page.get_by_role("link", name="Behaviour").click()
    first = page.locator(".bh-row").first
    expect(first).to_contain_text("Rising and rewarded, yet solves no more")
    expect(first.locator("mark")).to_have_text("Every box is on its target, so the puzzle is solved.")
    settle(page)
    page.get_by_role("button", name="Episodes").first.click()
    page.wait_for_url("**/episodes?*")
    expect(page.get_by_text("107 episodes").first).to_be_visible()
