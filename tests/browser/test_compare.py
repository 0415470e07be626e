import csv
import sys
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browser import click_point, click_row, free_port, plotted, running, settle
from tests.support.dumps import verl_row, write_lines, write_scores
from tests.support.experiments import write_ablation, write_solving

MARKUP = "<b>b<b> ![x](pixel.png) $x$ :smile: <a href=y>%{x}"
PAGES = ("Episodes", "Health", "Files", "Environments", "Compare")


def parameters(page):
    return parse_qs(urlsplit(page.url).query)


def streamlit_run(*paths):
    port = free_port()
    return running(
        [sys.executable, "-m", "streamlit", "run", "app.py", f"--server.port={port}", "--", *paths], port
    )


def test_the_demo_is_labelled_and_no_page_makes_the_server_reach_out(page, tmp_path):
    # The hook stops any look-up of, or connection to, another address before it happens.
    script = """
import sys
from rollout_core.cli.main import main

def guard(event, args):
    target = args[1] if event == "socket.connect" else args if event == "socket.getaddrinfo" else None
    if isinstance(target, tuple) and target[0] not in ("127.0.0.1", "localhost"):
        print("reached out:", target, flush=True)
        raise OSError("refused by the test")

sys.addaudithook(guard)
main(sys.argv[1:])
"""
    port = free_port()
    command = [sys.executable, "-c", script, "serve", "--port", port, "--no-browser"]
    with running(command, port, env={"ROLLOUT_LENS_DATA": str(tmp_path)}) as server:
        page.goto(server.url)
        expect(page.get_by_text("This is the demo")).to_be_visible()
        expect(page.get_by_text("10 runs · 62 dumps")).to_be_visible()
        settle(page)
        curves = {run: rates for run, (_, rates) in plotted(page).items()}
        assert curves["collapsing"][-1] < 0.2 < curves["plateau"][-1] < 0.7 < curves["steady"][-1]
        for name in PAGES:
            page.get_by_role("link", name=name).click()
            expect(page).to_have_title(f"{name} · Rollout Lens")
            settle(page)
        assert "reached out" not in server.output()


def test_real_runs_a_cold_deep_link_and_a_click_on_a_point(page, corpus):
    with streamlit_run(corpus / "ragen" / "runs") as server:
        page.goto(f"{server.url}/files")
        expect(page).to_have_title("Files · Rollout Lens")
        expect(page.get_by_text("2 runs · 8 dumps")).to_be_visible()
        page.get_by_role("link", name="Compare").click()
        expect(page.get_by_text("The best is steady @ 200")).to_be_visible()
        settle(page)
        steps = {run: x for run, (x, _) in plotted(page).items()}
        assert steps == {"collapsing": [0, 20, 100, 200], "steady": [0, 20, 100, 200]}
        click_point(page, 0, 3)
        page.wait_for_url("**/episodes?*episode=*")
        assert (parameters(page)["run"], parameters(page)["step"]) == (["collapsing"], ["200"])


def test_a_lost_problem_opens_side_by_side_under_the_users_rule(page, serve, tmp_path):
    write_scores(tmp_path / "1.jsonl", [0.9, 0.8, 0.1])
    write_scores(tmp_path / "2.jsonl", [0.9, 0.2, 0.1])
    page.goto(f"{serve(tmp_path)}/?section=A+against+B&success=score+%3E+0.5")
    expect(page.get_by_text("Step 2 solves 33.3 points fewer than step 1")).to_be_visible()
    settle(page)
    click_row(page, 0, table=1)
    page.wait_for_url("**/episodes?*versus=*")
    settle(page)
    assert [parameters(page)[name][0].partition("~")[0] for name in ("episode", "versus", "success")] == [
        "1.jsonl:1",
        "2.jsonl:1",
        "score > 0.5",
    ]
    page.go_back()
    expect(page.get_by_text("Step 2 solves 33.3 points fewer than step 1")).to_be_visible()
    settle(page)
    page.get_by_role("link", name="Episodes").click()
    page.wait_for_url("**/episodes?*episode=*")
    settle(page)
    page.get_by_role("link", name="Compare").click()
    expect(page.get_by_text("decided by your rule: score > 0.5")).to_be_visible()


def test_names_stay_text_on_every_page_and_in_the_report_which_opens_offline(page, serve, tmp_path):
    for step in (1, 2):
        rows = [
            verl_row(p // 2, p % 2, data_source=MARKUP + "ab"[p // 4], **{f"{MARKUP} reward": p})
            for p in range(8)
        ]
        write_lines(tmp_path / "results" / MARKUP / f"{step}.jsonl", rows)
    (tmp_path / "results" / f"{MARKUP}.jsonl").write_text("broken\n")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"{serve(tmp_path / 'results')}/?section=More+metrics")
    for name in PAGES:
        settle(page)
        page.get_by_role("link", name=name).click()
        expect(page).to_have_title(f"{name} · Rollout Lens")
    expect(page.locator(".legendtext").first).to_contain_text("<b>b<b> ![x](pixel.")
    expect(page.get_by_text(f"{MARKUP}.jsonl: skipped 1 line")).to_be_visible()
    assert not [url for url in requests if "pixel" in url]
    with page.expect_download() as download:
        page.get_by_role("button", name="Report").click()
    download.value.save_as(tmp_path / "report.html")
    requests.clear()
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".legendtext").first).to_contain_text("<a href=y>%{x}")
    expect(page.get_by_role("heading", name=MARKUP).first).to_be_visible()
    assert (page.locator("a[href], img").count(), len(requests)) == (0, 1)


def test_another_folder_opens_from_the_sidebar_for_one_browser_alone(page, new_page, serve, tmp_path):
    first, other = (write_scores(tmp_path / name / "1.jsonl", [1, 0]).parent for name in ("first", "other"))
    url, opener, bystander = serve(first), page, new_page()
    opener.goto(url)
    opener.wait_for_function("window.lensHistory")  # it cannot see keys that are pressed before it loads
    opener.get_by_text("Open another folder").click()
    opener.get_by_label("Folder or file on this machine").fill(str(other))
    opener.keyboard.press("Enter")
    expect(opener.get_by_text("other @ 1: 50.0%")).to_be_visible()
    bystander.goto(url)
    expect(bystander.get_by_text("first @ 1: 50.0%")).to_be_visible()
    bystander.goto(opener.url)
    expect(bystander.get_by_text("other @ 1: 50.0%")).to_be_visible()
    opener.go_back()
    expect(opener.get_by_text("first @ 1: 50.0%")).to_be_visible()


def test_follow_shows_dumps_as_they_come_grow_change_and_go(page, serve, tmp_path):
    def shows(steps, rates):
        page.wait_for_function(
            """wanted => [...document.querySelectorAll(".js-plotly-plot")].some(plot => plot.data?.some(
                t => t.name && JSON.stringify([[...t.x], [...t.y]]) === JSON.stringify(wanted)))""",
            arg=[steps, rates],
        )

    write_scores(tmp_path / "1.jsonl", [0, 0])
    write_scores(tmp_path / "2.jsonl", [1, 0])
    page.goto(f"{serve(tmp_path)}/?section=Values")
    shows([1, 2], [0, 0.5])
    settle(page)
    page.get_by_text("Follow", exact=True).click()
    whole = write_scores(tmp_path / ".3.jsonl", [1, 1, 1, 0]).read_bytes()
    (tmp_path / "3.jsonl").write_bytes(whole[:20])
    expect(page.get_by_text("still being written")).to_be_visible()
    (tmp_path / "3.jsonl").write_bytes(whole[:-20])
    expect(page.get_by_text("It is held back until it is whole")).to_be_visible()
    shows([1, 2], [0, 0.5])
    with (tmp_path / "3.jsonl").open("ab") as file:
        file.write(whole[-20:])
    shows([1, 2, 3], [0, 0.5, 0.75])
    expect(page.get_by_text("held back")).to_have_count(0)
    write_scores(tmp_path / "1.jsonl", [1, 1])
    shows([1, 2, 3], [1, 0.5, 0.75])
    (tmp_path / "2.jsonl").unlink()
    shows([1, 3], [1, 0.75])
    assert parameters(page)["section"] == ["Values"]


@pytest.fixture
def counted_server(tmp_path):
    """A server that prints a line for each file that it reads into the index."""
    for run in range(5):
        write_scores(tmp_path / "results" / f"run{run}" / "1.jsonl", [1] * run + [0] * (5 - run))
    script = """
import sys
from rollout_core.cli.main import main
from rollout_core.index import indexing, updating

updating.index_piece = lambda piece: print("indexing", flush=True) or indexing.index_piece(piece)
main(sys.argv[1:])
"""
    port = free_port()
    with running(
        [sys.executable, "-c", script, "serve", tmp_path / "results", "--port", port, "--no-browser"], port
    ) as server:
        yield server


def test_five_browsers_keep_their_own_selection_and_share_one_index(page, new_page, counted_server):
    pages = [page, *(new_page() for _ in range(4))]
    for page in pages:
        page.goto(counted_server.url)
    for run, page in enumerate(pages):
        page.get_by_role("combobox", name="Runs").click()
        page.get_by_role("option", name=f"run{run}").click()
        page.keyboard.press("Escape")
    for run, page in enumerate(pages):
        page.get_by_role("button", name="Reload").click()
        expect(page.get_by_text(f"run{run} @ 1: {20 * run}.0%")).to_be_visible()
    assert counted_server.output().count("indexing") == 5


def test_a_checkpoint_without_a_step_opens_apart_from_the_rest_of_its_run(page, serve, tmp_path):
    write_scores(tmp_path / "ppo" / "1.jsonl", [0, 0, 1])
    write_scores(tmp_path / "ppo" / "final.jsonl", [1, 1])
    page.goto(serve(tmp_path, "--layout", "(?P<run>ppo)/"))
    expect(page.get_by_text("The best is ppo, at 100.0%")).to_be_visible()
    settle(page)
    click_row(page, 0)
    expect(page.locator(".ep-counts b")).to_have_text("2 episodes")


def test_a_row_of_pass_at_k_opens_its_checkpoint(page, serve, tmp_path):
    write_scores(tmp_path / "1.jsonl", [[0, 1], [0, 0]])
    write_scores(tmp_path / "2.jsonl", [[1, 1], [0, 1], [1, 0]])
    page.goto(f"{serve(tmp_path)}/?section=pass%40k")
    expect(page.get_by_text("Click a row to read its episodes.")).to_be_attached()
    settle(page)
    click_row(page, 2)
    expect(page.locator(".ep-counts b")).to_have_text("6 episodes")


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).last.click()
    return download.value.path()


def test_an_ablation_leads_to_its_episodes_its_figure_and_health(page, serve, cli, tmp_path):
    results = write_ablation(tmp_path / "results", envs=("code", "math"))
    page.goto(serve(results))
    expect(page.get_by_text("The best last checkpoint is grpo @ 10")).to_be_visible()
    settle(page)
    assert r"grpo & 10 & 3 & \textbf{80.0}" in downloaded(page, "LaTeX").read_text()
    page.get_by_role("button", name="Figure").click()
    cli("plot", results, "-o", tmp_path / "figure.pdf")
    assert downloaded(page, "PDF").read_bytes() == (tmp_path / "figure.pdf").read_bytes()
    page.keyboard.press("Escape")
    click_point(page, 0, 1)
    expect(page.locator(".ep-counts b")).to_have_text("120 episodes")
    assert parameters(page)["run"] == [f"grpo/seed{seed}/val" for seed in (1, 2, 3)]
    page.goto(page.url.partition("/episodes")[0] + "/?section=A+against+B")
    expect(page.get_by_text("How the behaviour differs")).to_be_visible()
    settle(page)
    click_row(page, 2)
    expect(page.locator(".ep-counts b")).to_have_text("120 episodes")
    assert (parameters(page)["env"], len(parameters(page)["run"])) == (["math"], 6)
    page.goto(page.url.partition("/episodes")[0] + "/?run=ppo*&env=code")
    expect(page.get_by_text("The best is ppo @ 10")).to_be_visible()
    settle(page)
    page.get_by_role("link", name="Health").click()
    page.wait_for_url("**/health?*env=code*")
    assert parameters(page)["run"] == ["ppo*"]


def test_a_large_problem_map_opens_a_cell_and_downloads_whole_prompts(page, serve, tmp_path):
    for step, solved in enumerate((500, 1000, 2000)):
        write_solving(tmp_path / f"{step}.jsonl", solved, problems=2500)
    page.goto(f"{serve(tmp_path)}/?section=Problems")
    expect(page.get_by_text("These are 100 of 1,500")).to_be_visible()
    settle(page)
    with downloaded(page, "CSV").open() as sheet:
        rows = list(csv.DictReader(sheet))
    assert (len({row["problem"] for row in rows}), rows[0]["prompt"]) == (1500, "Question 500?")
    area = page.get_by_test_id("stPlotlyChart").nth(1).locator(".nsewdrag")
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    page.mouse.move(box["x"] + 0.95 * box["width"], box["y"] + 0.3 * box["height"], steps=4)
    page.wait_for_timeout(200)
    page.mouse.down()
    page.mouse.up()
    expect(page.locator(".ep-counts b")).to_have_text("1 episode")
    assert parameters(page)["step"] == ["2"]
