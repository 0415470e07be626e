from rollout_core.analysis.curves import metric_curve
from rollout_core.analysis.metrics import SUCCESS
from rollout_core.figures.curves import curve_figures
from rollout_core.figures.style import run_pens
from tests.support.dumps import write_scores
from tests.support.health_runs import catalog_of


def bar_names(folder):
    catalog = catalog_of(folder)
    *_, bars = curve_figures(metric_curve(catalog, SUCCESS, by_env=True), run_pens(catalog.runs))
    return bars.layout.yaxis.ticktext


def test_a_bar_names_its_checkpoint_once_there_is_another(tmp_path):
    write_scores(tmp_path / "base.jsonl", [1, 0], data_source="math")
    assert bar_names(tmp_path) == ("math",)
    for step in (1, 2):
        write_scores(tmp_path / "ppo" / f"{step}.jsonl", [1, 0], data_source="math")
    [name] = bar_names(tmp_path)
    assert name.startswith("math · base")
