from rollout_core.analysis.scope import EVERYTHING
from rollout_core.report import report_html
from tests.support.health_runs import catalog_of, groups_of, write_run


def test_a_run_that_cannot_be_tested_is_not_reported_as_unchanged(tmp_path):
    write_run(tmp_path / "flat", groups_of([1, 2, 3]), groups_of([2, 1, 3]))
    write_run(tmp_path / "once", groups_of([1, 2, 3]))
    page = report_html(catalog_of(tmp_path), EVERYTHING, "Results")
    assert page.count("No finding for flat:") == page.count("Not tested: once.") == 1
