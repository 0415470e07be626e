"""Figures and tables for a paper."""

import csv
import io
import shutil
import subprocess

import pytest

from rollout_core.api.checkpoints import plot
from rollout_core.figures.names import short_names
from tests.support.experiments import write_ablation, write_solving

AWKWARD = r"[a]_b & 5% $x^2$ #1 {\input} ~<i>|--β"


@pytest.fixture(scope="module")
def ablation(tmp_path_factory):
    return write_ablation(tmp_path_factory.mktemp("ablation"))


def test_a_figure_has_a_line_and_a_band_for_each_method_on_validation(ablation):
    figure = plot(ablation)
    [axes] = figure.axes
    assert (figure.get_figwidth(), axes.get_ylabel(), len(axes.collections)) == (3.25, "Success rate", 2)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["grpo", "ppo"]
    ends = [(line.get_linewidth() > 1, round(line.get_ydata()[-1], 3)) for line in axes.lines]
    assert ends[:4] == [(False, 0.75), (False, 0.8), (False, 0.85), (True, 0.8)]
    assert len({line.get_color() for line in axes.lines[:4]}) == 1
    assert len(plot(ablation, by="run", run="ppo*").legends[0].get_texts()) == 3


@pytest.mark.parametrize(("ending", "start"), [("pdf", b"%PDF"), ("svg", b"<?xml"), ("png", b"\x89PNG")])
def test_the_command_writes_each_type_with_names_as_text(cli, tmp_path, ending, start):
    for step in (1, 2):
        write_solving(tmp_path / "results" / AWKWARD / f"{step}.jsonl", 10 * step)
    assert cli("plot", tmp_path / "results", "-o", tmp_path / f"a.{ending}").status == 0
    written = (tmp_path / f"a.{ending}").read_bytes()
    assert (written.startswith(start), b"Type3" in written) == (True, False)


def test_a_figure_can_be_of_what_the_trainer_logged(tmp_path):
    for seed in (1, 2):
        write_solving(tmp_path / f"seed{seed}" / "1.jsonl", 10)
        lines = [
            f"step:{step} - actor/entropy:{seed + step}.000 - actor/grad_norm:1.000\n" for step in (1, 2, 3)
        ]
        (tmp_path / f"seed{seed}" / "train.log").write_text("".join(lines))
    assert list(plot(tmp_path, metric="entropy").axes[0].lines[-1].get_ydata()) == [2.5, 3.5, 4.5]


def test_only_what_cannot_be_told_from_the_best_of_its_split_is_bold(cli, tmp_path):
    write_ablation(tmp_path)
    for seed, solved in enumerate((29, 31, 33)):
        write_solving(tmp_path / "dapo" / f"seed{seed}" / "val" / "10.jsonl", solved)
    table = cli("summary", f"{tmp_path}@last", "--by", "method", "--format", "markdown").out
    values = {
        cells[0]: cells[3].split()[0] for line in table.splitlines()[2:7] if (cells := line[2:].split(" | "))
    }
    assert values == {
        "dapo": "**77.5**",
        "grpo": "**80.0**",
        "ppo": "50.0",
        "grpo (train)": "**100.0**",
        "ppo (train)": "**100.0**",
    }
    sheet = cli("summary", f"{tmp_path}@10", "--by", "method", "--split", "val", "--format", "csv").out
    assert [(row["method"], row["standing"]) for row in csv.DictReader(io.StringIO(sheet))] == [
        ("dapo", "gap may be chance"),
        ("grpo", "best"),
        ("ppo", "below best"),
    ]


def test_names_stay_text_in_every_table(cli, tmp_path):
    for name in (AWKWARD, "=1+1"):
        write_solving(tmp_path / "results" / name / "1.jsonl", 10)
    latex, markdown, sheet = (
        cli("summary", tmp_path / "results", "--format", kind).out for kind in ("latex", "markdown", "csv")
    )
    assert r"{}[a]\_b \& 5\% \$x\textasciicircum{}2\$ \#1 \{\textbackslash{}input\}" in latex
    assert r"\[a\]\_b \& 5% \$x^2\$ #1 {\\input} \~\<i\>\|" in markdown
    assert "\n'=1+1," in sheet
    if shutil.which("pdflatex"):
        (tmp_path / "a.tex").write_text(
            f"\\documentclass{{article}}\\begin{{document}}\n{latex}\\end{{document}}"
        )
        command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "a.tex"]
        subprocess.run(command, cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)


def test_a_long_name_keeps_the_part_that_differs():
    names = [
        f"qwen2.5-7b-instruct_gsm8k_grpo_{rate}_kl0.001_batch1024_rollouts16_v2"
        for rate in ("lr1e-6", "lr5e-6")
    ]
    first, second = short_names(names, 30).values()
    assert ("lr1e-6" in first, "lr5e-6" in second, len(first) <= 30) == (True, True, True)


@pytest.mark.filterwarnings("error:Glyph")
def test_a_letter_that_the_usual_font_lacks_comes_from_another(tmp_path):
    write_solving(tmp_path / "aの" / "1.jsonl", 10)  # Matplotlib's own STIX font has this one
    plot(tmp_path).savefig(io.BytesIO(), format="svg")


def test_a_dot_that_lacks_a_seed_is_named_so(tmp_path):
    for seed in (1, 2, 3):
        write_solving(
            tmp_path / "grpo" / f"seed{seed}" / "1.jsonl", 10, **{"error": "crashed"} if seed == 3 else {}
        )
    with pytest.warns(UserWarning, match="lacks"):
        [axes] = plot(tmp_path, errors="exclude").axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["grpo @ 1 (2 of 3 seeds)"]
