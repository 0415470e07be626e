from playwright.sync_api import expect

from tests.support.browser import click_row, settle
from tests.support.dumps import write_scores


def test_a_click_opens_that_file_and_an_upload_is_read(page, serve, tmp_path):
    write_scores(tmp_path / "results" / "10.jsonl", [0, 0])
    write_scores(tmp_path / "results" / "20.jsonl", [1, 0, 0, 0])
    page.goto(serve(tmp_path / "results") + "/files")
    expect(page.get_by_text("2 dumps", exact=True)).to_be_visible()
    page.get_by_placeholder("Find by path").fill("20")
    page.keyboard.press("Enter")
    expect(page.get_by_text("1 dump", exact=True)).to_be_visible()
    settle(page)
    click_row(page, 0)
    expect(page.get_by_text("4 episodes · 25.0% success")).to_be_visible()
    page.get_by_test_id("stNumberInputStepUp").click()
    expect(page.locator(".lens-values .text")).to_contain_text("Question 1?")
    assert "file=20.jsonl" in page.url
    assert "row=1" in page.url

    page.get_by_role("button", name="Files").click()
    upload = write_scores(tmp_path / ".weights.bin", [1, 1, 0])
    (tmp_path / "notes.txt").write_text("plain words")
    page.locator("input[type=file]").set_input_files([upload, tmp_path / "notes.txt"])
    expect(page.get_by_text("with 3 episodes")).to_be_visible()
    expect(page.get_by_text("notes.txt is not counted: it is not JSON, a table or a pickle")).to_be_visible()
    settle(page)
    click_row(page, 0)
    expect(page.get_by_text("3 episodes · 66.7% success")).to_be_visible()
    page.get_by_role("button", name="Read its episodes").click()
    page.wait_for_url("**/episodes?*dump=uploads*")
    settle(page)
    page.go_back()
    expect(page.get_by_text("3 episodes · 66.7% success")).to_be_visible()
    settle(page)
    page.get_by_role("button", name="Remove this upload").click()
    expect(page.get_by_text("2 dumps", exact=True)).to_be_visible()
    page.get_by_role("button", name="1 upload").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.get_by_text("not counted")).to_have_count(0)
    expect(page.get_by_role("button", name="1 upload")).to_have_count(0)
    assert sorted(path.name for path in (tmp_path / "results").iterdir()) == ["10.jsonl", "20.jsonl"]


def test_follow_leaves_the_tree_scrolled_and_a_click_still_opens_its_row(page, serve, tmp_path):
    for step in range(10, 50):
        write_scores(tmp_path / f"{step}.jsonl", [1, 0])
    page.goto(f"{serve(tmp_path)}/files?follow=true")
    expect(page.get_by_text("40 dumps", exact=True)).to_be_visible()
    settle(page)
    tree = page.locator(".dvn-scroller")
    tree.evaluate("tree => tree.scrollTop = 10 * 32")
    write_scores(tmp_path / "50.jsonl", [1, 0])
    expect(page.get_by_text("41 dumps", exact=True)).to_be_visible()
    settle(page)
    click_row(page, 0)
    page.wait_for_url("**/files?*file=*")
    assert page.url.endswith("file=20.jsonl")
