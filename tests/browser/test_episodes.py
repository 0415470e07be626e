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
    write_lines(folder / "huge.jsonl", [{"messages": chat("Go.", "word " * 8000 + "The end.")}])
    write_lines(folder / "![x](pixel.png) <img src=pixel.png>.jsonl", [{"messages": chat("Go.", MARKUP)}])
    write_lines(folder / "boards.jsonl", [{"messages": chat(*["#####\n#PXO#\n#####", "Right"] * 2)}] * 2)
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
    expect(reply(tab).locator("mark")).to_have_text("tool")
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
    tab.get_by_test_id("stButtonGroup").get_by_text("Checkpoints").click()
    tab.get_by_text("Open side by side").click()
    for mark, text in ((4, "Reply 2.20."), (5, "Reply 2.21.")):
        settle(tab)
        tab.locator(".ep-mark").nth(mark).click()
        expect(reply(tab)).to_have_text(["Reply 1.20.", text])
        tab.get_by_text("Back to the list").click()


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
    visit(tab, "episode=huge.jsonl:0&q=The+end")
    expect(reply(tab)).not_to_contain_text("The end.")
    tab.get_by_text("Read all of it").click()
    expect(tab.locator(".ep-raw mark")).to_be_in_viewport()


def test_the_keyboard_serves_the_reader(tab):
    visit(tab, "run=ppo")
    for _ in range(10):
        tab.keyboard.press("j")
    expect(reply(tab)).to_have_text("Reply 1.10.")
    tab.keyboard.press("?")
    expect(tab.get_by_text("the next and the previous episode")).to_be_visible()
    tab.keyboard.press("Escape")
    visit(tab, "sort=-length")
    rows(tab).nth(1).click()
    expect(reply(tab).first).to_have_text("Line 2.")
    settle(tab)
    for key, least in (("PageDown", 100), ("Space", 700)):
        tab.keyboard.press(key)
        tab.wait_for_function(f"document.querySelector('.st-key-pane_Transcript').scrollTop > {least}")
    assert tab.locator(".st-key-pane_list").evaluate("pane => pane.scrollTop") == 0
    visit(tab, "episode=boards.jsonl:0&tab=Replay")
    tab.get_by_test_id("stSlider").click()
    settle(tab)
    tab.keyboard.press("j")
    tab.wait_for_url(re.compile("boards.jsonl(:|%3A)1~"))


def test_run_and_step_stay_in_a_narrow_window(tab):
    visit(tab, "run=ppo")
    tab.set_viewport_size({"width": 820, "height": 800})
    for part in ("span", "b"):
        expect(rows(tab).first.locator(f".ep-checkpoint > {part}")).to_be_in_viewport(ratio=1)
    assert (
        rows(tab).first.locator(".ep-checkpoint > span").evaluate("run => run.clientWidth >= run.scrollWidth")
    )
    tab.set_viewport_size({"width": 1280, "height": 800})


def test_two_people_label_at_once_and_all_is_there_after_a_kill(page, new_page, tmp_path):
    folder = write_scores(tmp_path / "results" / "1.jsonl", [0] * 12).parent
    store, pages = {"ROLLOUT_LENS_DATA": str(tmp_path / "data")}, [page, new_page()]
    with serving(folder, env=store) as server:
        for page, name in zip(pages, ("rude", "lazy"), strict=True):
            load(page, f"{server.url}/episodes")
            page.get_by_role("combobox", name="Label").press_sequentially(name)
            page.keyboard.press("Enter")
            expect(page.get_by_role("button", name="Yes")).to_be_visible()
            expect(page.locator(".st-key-pane_Transcript")).to_be_focused()
        for keys in ("yn", "ny", "yy", "yu", "nn"):
            for page, key in zip(pages, keys, strict=True):
                page.keyboard.press(key)
        for page, index in zip(pages, (5, 3), strict=True):
            page.wait_for_url(re.compile(f"(:|%3A){index}~"))
        settle(pages[0])
        pages[0].get_by_title("Write a note on this message").last.click()
        pages[0].get_by_role("textbox", name="Note", exact=True).fill("See <b>this</b>.")
        pages[0].get_by_role("button", name="Save").click()
        expect(pages[0].locator(".ep-assistant .ep-remark")).to_contain_text("See <b>this</b>.")
    with serving(folder, env=store | {"ROLLOUT_LENS_CACHE": str(tmp_path / "cache")}) as server:
        page = load(pages[0], f"{server.url}/episodes")
        assert [sorted(row.locator(".ep-chip").all_inner_texts()) for row in rows(page).all()[:7]] == [
            ["lazy: no", "rude: yes"],
            ["lazy: yes", "rude: no"],
            ["lazy: no", "rude: yes"],
            ["rude: yes"],
            ["rude: no"],
            ["note"],
            [],
        ]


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
    path = path.rename(path.with_name("3.jsonl"))
    page.get_by_role("button", name="Reload").click()
    page.wait_for_url(re.compile("3.jsonl"))
    write_scores(path.rename(path.with_name("4.jsonl")), [0])
    page.get_by_role("button", name="Reload").click()
    expect(page.get_by_text(re.compile("not among the opened dumps"))).to_be_visible()
    expect(page.locator(".ep-message")).to_have_count(0)
