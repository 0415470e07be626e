"""The package as strangers get it: built, installed outside the checkout, and without torch."""

import json
import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.browser import CHECKOUT, free_port, plotted, running, settle


def install(source, folder):
    """Returns the environment in which that copy is the one imported, and torch cannot be."""
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", folder / "site"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, source], check=True, capture_output=True
    )
    for name in ("torch", "tensordict"):
        (folder / "site" / f"{name}.py").write_text("raise ImportError('not installed')")
    env = {"PYTHONPATH": str(folder / "site"), "ROLLOUT_LENS_DATA": str(folder / "data")}
    where = [sys.executable, "-c", "import rollout_core; print(rollout_core.__file__)"]
    assert subprocess.check_output(where, cwd=folder, env=os.environ | env, text=True).startswith(str(folder))
    return env


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", folder, CHECKOUT],
        check=True,
        capture_output=True,
    )
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_serve_shows_the_demo(page, wheel, tmp_path, source):
    if source == "git" and not (CHECKOUT / ".git").exists():
        pytest.skip("this is not a git checkout")
    env = install(wheel if source == "wheel" else f"git+{CHECKOUT.as_uri()}", tmp_path)
    (tmp_path / "app.py").write_text("raise SystemExit('the app of someone else')")
    port = free_port()
    with running(
        [tmp_path / "site/bin/rollout-lens", "serve", "--port", port, "--no-browser"], port, tmp_path, env
    ) as server:
        page.goto(f"{server.url}/episodes")
        expect(page.get_by_text("10 runs · 62 dumps")).to_be_visible()
        settle(page)
        page.get_by_role("link", name="Compare").click()
        expect(page.get_by_text("The best last checkpoint is")).to_be_visible()
        assert {"collapsing", "plateau", "steady"} <= set(plotted(page))


def test_every_dump_of_the_corpus_opens(wheel, tmp_path, corpus):
    env = os.environ | install(wheel, tmp_path) | {"ROLLOUT_LENS_CACHE": str(tmp_path / "cache")}
    export = subprocess.check_output(
        [tmp_path / "site/bin/rollout-lens", "export", corpus], cwd=tmp_path, env=env
    )
    opened = {json.loads(line)["dump"] for line in export.splitlines()}
    expected = {"shop/traces", "public/ragen-qwen/rollouts.pkl", "public/tau-bench/gpt-4o-airline.json"}
    expected |= {str(path.relative_to(corpus)) for path in (corpus / "public").rglob("*.jsonl")}
    for folder in ("ragen", "dataproto", "awkward"):
        truths = json.loads((corpus / folder / "truth.json").read_text()).items()
        expected |= {f"{folder}/{name}" for name, truth in truths if truth.get("episodes", truth.get("rows"))}
    assert expected - opened == {"ragen/shapes/with-jsonl-backup/val_rollouts_20260420_080000.jsonl"}
