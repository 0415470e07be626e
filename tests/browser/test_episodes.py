import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browser import TIMEOUT, plotted, serving, settle
from tests.support.dumps import chat, verl_row, write_lines, write_scores

MARKUP = (
    "\n  <think>$1 and $2</think> ![x](pixel.png) <img src=pixel.png> **b** :smile: a -> b &amp;\n\n\t#_#\n"
)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("episodes")
    for step in (1, 2):
        rows = [
            verl_row(n // 4, int(n % 3 == 0), output=f"Reply {step}.{n}." + " tool" * (n < 10 * step))
            for n in range(40)
        ]
        write_lines(folder / "ppo" / f"{step}.jsonl", rows)
    write_lines(folder / "long.jsonl", [{"messages": chat(*(f"Line {n + 1}." for n in range(7000)))}])
    write_lines(folder / "huge.jsonl", [{"messages": chat("Go.", "word " * 10_000 + "The end.")}])
    write_lines(folder / "![x](pixel.png) <img src=pixel.png>.jsonl", [{"messages": chat("Go.", MARKUP)}])
    with serving(folder) as server:
        yield f"{server.url}/episodes"


@pytest.fixture(scope="module")
def tab(browser, url):
    """One tab for the tests that need no cold start, since loading the app takes longer than they do."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(TIMEOUT)
    context.route(
        lambda address: address.startswith("http") and "//127.0.0.1:" not in address,
        lambda route: route.abort(),
    )
    yield load(context.new_page(), url)
    context.close()


def load(page, address):
    page.goto(address)
    page.locator("body[data-episodes-ready]").wait_for(state="attached")
    expect(page.get_by_test_id("stProgress")).to_have_count(0)
    settle(page)
    return page


def visit(page, query):
    """As the browser's own history does it, without a reload."""
    page.evaluate(
        "query => { document.activeElement.blur(); history.pushState({}, '', '?' + query);"
        "dispatchEvent(new PopStateEvent('popstate')) }",
        query,
    )
    page.wait_for_url(re.compile("episode=[^&]*~"))
    settle(page)


def reply(page):
    return page.locator(".ep-assistant .ep-content")


def rows(page):
    return page.locator(".ep-list tbody tr")


def named(page):
    return parse_qs(urlsplit(page.url).query)["episode"][0]


def test_a_click_after_filtering_and_sorting_opens_that_very_episode(tab):
    visit(tab, "run=ppo")
    rows(tab).nth(2).click()
    expect(reply(tab)).to_have_text("Reply 1.2. tool")
    tab.get_by_test_id("stButtonGroup").get_by_text("Success").click()
    expect(rows(tab)).to_have_count(28)
    rows(tab).nth(2).click()
    expect(reply(tab)).to_have_text("Reply 1.6. tool")
    tab.locator(".ep-sort", has_text="#").click()
    expect(rows(tab).nth(1)).to_have_attribute("title", "ppo/2.jsonl:0")
    rows(tab).nth(3).click()
    expect(reply(tab)).to_have_text("Reply 2.3. tool")
    assert named(tab).startswith("ppo/2.jsonl:3~")
    tab.go_back()
    expect(reply(tab)).to_have_text("Reply 1.0. tool")


def test_keys_cross_pages_and_stay_quiet_while_typing(tab):
    visit(tab, "episode=ppo/2.jsonl:9")
    tab.keyboard.press("j")
    expect(reply(tab)).to_have_text("Reply 2.10. tool")
    expect(rows(tab).first).to_have_class("ep-current")
    settle(tab)
    tab.keyboard.press("k")
    expect(reply(tab)).to_have_text("Reply 2.9. tool")
    expect(tab.locator(".ep-current")).to_be_in_viewport()
    box = tab.get_by_placeholder("Text in any message")
    box.press_sequentially("jj")
    settle(tab)
    box.clear()
    assert named(tab).startswith("ppo/2.jsonl:9~")


def test_a_search_is_marked_and_drawn_and_a_chip_is_removed(tab):
    visit(tab, "run=ppo&where=reward>0")
    tab.get_by_placeholder("Text in any message").fill("tool")
    tab.keyboard.press("Enter")
    expect(tab.locator("mark")).to_have_text("tool")
    tab.locator(".ep-filter").click()
    expect(tab.get_by_text("30 of 80 episodes match")).to_be_visible()
    settle(tab)
    assert plotted(tab) == {"ppo": ([1, 2], [0.25, 0.5])}


def test_a_rollout_of_the_group_opens_side_by_side(tab):
    visit(tab, "episode=ppo/1.jsonl:20&tab=Group")
    tab.locator(".ep-group .ep-versus").last.click()
    expect(reply(tab)).to_have_text(["Reply 1.20.", "Reply 1.23."])
    expect(tab.locator(".ep-divider")).to_have_text("First difference: message 2, character 10")
    settle(tab)
    tab.keyboard.press("Escape")
    expect(tab.locator(".ep-group")).to_be_visible()


def test_markup_is_verbatim_and_causes_no_request(tab):
    requests = []
    tab.on("request", lambda request: requests.append(urlsplit(request.url).path))
    visit(tab, "q=:smile:")
    assert reply(tab).text_content() == MARKUP
    for name, proof in (
        ("Group", ".ep-group"),
        ("Checkpoints", ".ep-attempts"),
        ("Fields", ".react-json-view"),
        ("Raw", ".ep-raw"),
    ):
        tab.get_by_test_id("stButtonGroup").get_by_text(name).click()
        tab.locator(proof).wait_for()
    assert tab.locator(".ep-raw .ep-text").last.text_content() == MARKUP
    with tab.expect_download() as download:
        tab.get_by_text("Download as JSON").click()
    assert json.loads(download.value.path().read_text())["messages"][1]["content"] == MARKUP
    assert not [path for path in requests if "pixel" in path]


def test_the_corpus_markup_is_verbatim_and_causes_no_request(page, serve, corpus):
    path, requests = corpus / "awkward" / "markup.jsonl", []
    page.on("request", lambda request: requests.append(request.url))
    load(page, f"{serve(path)}/episodes")
    assert reply(page).text_content() == json.loads(path.read_text().split("\n")[0])["output"]
    assert not [address for address in requests if "pixel" in address]


def test_seven_thousand_messages_are_paged(tab):
    visit(tab, "episode=long.jsonl:0")
    expect(tab.locator(".ep-message")).to_have_count(100)
    tab.get_by_title("Page 70").click()
    expect(reply(tab).last).to_have_text("Line 7000.")
    tab.get_by_placeholder("Go to…").fill("3456")
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("Line 3456.")).to_be_in_viewport()


def test_the_rest_of_a_huge_message_is_one_click_away(tab):
    visit(tab, "episode=huge.jsonl:0")
    expect(reply(tab)).not_to_contain_text("The end.")
    tab.get_by_text("Read all of it").click()
    expect(tab.locator(".ep-raw")).to_contain_text("The end.")


def test_a_link_works_on_a_cold_server_until_its_episode_is_replaced(page, serve, tab, tmp_path):
    visit(tab, "episode=ppo/2.jsonl:30")
    query = urlsplit(tab.url).query
    path = write_lines(
        tmp_path / "ppo" / "2.jsonl", [verl_row(n // 4, 1, output=f"Reply 2.{n}.") for n in range(31)]
    )
    load(page, f"{serve(tmp_path)}/episodes?{query}")
    expect(reply(page)).to_have_text("Reply 2.30.")
    write_scores(path, [1] * 31)
    page.get_by_role("button", name="Reload").click()
    expect(page.get_by_text("This link is stale")).to_be_visible()
    expect(page.locator(".ep-message")).to_have_count(0)
    assert urlsplit(page.url).query == query
    page.get_by_text("Open the episode that is there now").click()
    expect(reply(page)).to_have_text("An answer.")
    path.rename(path.with_name("3.jsonl"))
    page.get_by_role("button", name="Reload").click()
    expect(page.get_by_text(re.compile("not among the opened dumps"))).to_be_visible()
    expect(page.locator(".ep-message")).to_have_count(0)
