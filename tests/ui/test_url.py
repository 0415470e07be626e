import pytest

from tests.support.dumps import write_scores
from tests.support.pages import run_page, text_of

JUNK = "junk[(\0²"
DUMP = "ppo/1.jsonl"


@pytest.mark.parametrize(
    ("page", "beside", "parameters"),
    [
        ("compare", {}, "run env metric section success group_by layout"),
        ("compare", {"section": "A against B"}, "a b"),
        ("compare", {"section": "Problems"}, "of fate"),
        ("episodes", {}, "outcome dump problem where signal sort episode versus tab message"),
        ("episodes", {"q": "answer"}, "role"),
        ("health", {"topic": "Reward"}, "run env topic numbers"),
        ("files", {}, "in find"),
        ("files", {"file": DUMP}, "section row field"),
    ],
)
def test_junk_in_a_link_is_named_on_the_page(tmp_path, page, beside, parameters):
    for name in (DUMP, "ppo/2.jsonl", "grpo/1.jsonl", "grpo/2.jsonl"):
        write_scores(tmp_path / name, [[1, 0], [0, 0]])
    for parameter in parameters.split():
        app = run_page(page, tmp_path, **beside | {parameter: JUNK})
        assert "junk" in text_of(app).replace(tmp_path.name, ""), parameter
