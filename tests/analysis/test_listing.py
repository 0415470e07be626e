import numpy as np
import pytest

from rollout_core.analysis import listing
from rollout_core.analysis.listing import Selection
from rollout_core.analysis.matches import Search, Searched, matching_share, run_search
from rollout_core.analysis.opened import StaleLinkError, open_named
from rollout_core.analysis.related import attempts_at, group_of, grpo_advantages
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.tokens import recorded_tokens, series_of
from rollout_core.catalog.catalog import open_catalog
from rollout_core.catalog.search import Query
from rollout_core.errors import ReadError, UsageError
from rollout_core.formats.tokens import row_tokens
from rollout_core.runs.plan import Choices
from tests.support.dumps import verl_row, write_lines, write_old_ragen, write_scores
from tests.support.tokens import write_id_dump
from tests.support.trainer_files import nemo_rl_row


def opened(folder, **choices):
    return open_catalog([folder], Choices(**choices))


@pytest.fixture
def catalog(tmp_path):
    first = [
        verl_row(0, 0.5, acc=True, tag="b10", level=3),
        verl_row(0, 0.1, acc=False, tag="b9", output="tool"),
    ]
    write_lines(tmp_path / "a" / "2.jsonl", [*first, verl_row(1, None, level=1)])
    write_lines(tmp_path / "a" / "10.jsonl", [verl_row(0, 0.9, acc=True, output="tool", level=3)])
    write_lines(tmp_path / "b" / "2.jsonl", [verl_row(1, 0.5, acc=False)])
    return opened(tmp_path)


def ids(mask):
    return np.flatnonzero(mask).tolist()


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        (Selection(Scope(("a",)), ("2",)), [0, 1, 2]),
        (Selection(steps=("10", "7")), [3]),
        (Selection(dump="a/10.jsonl"), [3]),
        (Selection(dump="gone.jsonl"), []),
        (Selection(problem="unheard of"), []),
    ],
)
def test_places(catalog, place, expected):
    assert ids(listing.place_mask(catalog, place)) == expected


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("reward >= 0.5", [0, 3, 4]),
        ("reward != 0.5", [1, 3]),
        ("level == 3", [0, 3]),
        ("tag == B9", [1]),
        ("acc == false", [1, 4]),
        ("length < 5", [1, 3]),
    ],
)
def test_conditions_leave_out_unknown_values(catalog, condition, expected):
    assert ids(listing.condition_mask(catalog, condition)) == expected


def test_an_unknown_outcome_is_not_a_failure(catalog):
    assert [ids(listing.outcome_mask(catalog, name)) for name in listing.OUTCOMES] == [
        [0, 3],
        [1, 4],
        [2],
        [],
    ]
    with pytest.raises(UsageError):
        listing.outcome_mask(catalog, "won")


@pytest.mark.parametrize(
    ("name", "descending", "expected"),
    [
        ("reward", False, [1, 0, 4, 3, 2]),
        ("reward", True, [3, 0, 4, 1, 2]),
        ("step", True, [3, 0, 1, 2, 4]),
        ("run", True, [4, 0, 1, 2, 3]),
        ("tag", False, [1, 0, 2, 3, 4]),
    ],
)
def test_orders_put_unknown_values_last(catalog, name, descending, expected):
    assert listing.sort_order(catalog, listing.column_of(catalog, name), descending).tolist() == expected


def test_a_list_is_its_order_narrowed_by_every_mask(catalog):
    masks = [
        listing.place_mask(catalog, Selection(steps=("2",))),
        listing.condition_mask(catalog, "reward > 0"),
    ]
    found = listing.listing(catalog, masks, np.array([4, 3, 2, 1, 0]))
    assert [row.name for row in listing.rows_of(catalog, found.ids)] == [
        "b/2.jsonl:0",
        "a/2.jsonl:1",
        "a/2.jsonl:0",
    ]
    assert (found.successes, found.failures, found.position_of(1), found.position_of(3)) == (1, 2, 1, None)


def test_a_search_reads_only_its_place_and_its_curve_counts_only_what_passes_the_filters(catalog):
    totals = []
    job = Search(Query("tool"), Selection(Scope(("a",))), lambda done, total: totals.append(total))
    among = listing.place_mask(catalog, job.place) & listing.condition_mask(catalog, "reward > 0")
    share = matching_share(catalog, Searched("", among, run_search(catalog, job).matched))
    assert (set(totals), share.matches, share.searched) == ({2}, 2, 3)
    assert [(p.episodes, p.unknown, p.estimate.value) for p in share.curve.points] == [(2, 0, 0.5), (1, 0, 1)]


def test_grpo_advantages():
    np.testing.assert_allclose(
        grpo_advantages(np.array([1, 0, 0, 0, np.nan])), [1.5, *[-0.5] * 3, np.nan], 1e-5
    )
    assert grpo_advantages(np.full(3, 0.1)).tolist() == [0, 0, 0]
    assert np.isnan(grpo_advantages(np.ones(1))).all()


def test_a_group_stays_in_its_dump_and_a_problem_does_not(catalog):
    group = group_of(catalog, 1)
    assert (group.ids.tolist(), group.basis) == ([0, 1], "score")
    attempts = attempts_at(catalog, catalog.columns.problem[0])
    assert [(item.checkpoint.step, *item[2:]) for item in attempts] == [(2, 1, 2, 0.3), (10, 1, 1, 0.9)]


def test_the_dumps_own_advantages_win(tmp_path):
    group = group_of(opened(write_id_dump(tmp_path / "a.pkl")), 0)
    assert (group.advantages.tolist(), group.basis) == ([0.25, -4], "tokens")
    group = group_of(opened(write_scores(tmp_path / "b.jsonl", [[0, 1]], advantage=7)), 0)
    assert (group.advantages.tolist(), group.basis) == ([7, 7], "field")


def test_advantages_for_each_token_win_too_and_fillers_are_not_drawn(tmp_path):
    rows = [
        nemo_rl_row(
            at,
            ["Add them.", f"It is {at}."],
            at,
            token_ids=[5, 6, 7],
            token_loss_mask=[0, 1, 1],
            advantages=[0, lead, lead],
        )
        for at, lead in enumerate((-0.25, 0.75))
    ]
    catalog = opened(write_lines(tmp_path / "train_data_step1.jsonl", rows))
    assert group_of(catalog, 0).advantages.tolist() == [-0.25, 0.75]
    tokens = recorded_tokens(open_named(catalog, "train_data_step1.jsonl:1").episode.tokens)
    np.testing.assert_array_equal(series_of(tokens, "advantages").values, [np.nan, 0.75, 0.75])


def test_a_series_is_summed_over_generated_tokens_only(tmp_path):
    batch = open_named(opened(write_id_dump(tmp_path / "a.pkl")), "a.pkl:0").batch
    series = series_of(row_tokens(batch, 0), "old_log_probs")
    assert (series.total, series.mean, series.low, series.high) == (-16, -3.2, -6, 0)


def test_a_link_outlasts_growth_and_other_rules_but_not_replacement(tmp_path):
    path = write_scores(tmp_path / "a:b~1.jsonl", [0, 1])
    name = open_named(opened(tmp_path), "a:b~1.jsonl:1").name
    write_scores(path, [0, 1, 1])
    assert open_named(opened(tmp_path, success="score < 1"), name).name == name
    for scores, cause in (([[0, 1]], "is now another"), ([0], "now holds 1 episode")):
        write_scores(path, scores)
        with pytest.raises(StaleLinkError, match=cause):
            open_named(opened(tmp_path), name)
    for wrong in ("a:b~1.jsonl:-1", "../a.jsonl:0", "a:b~1.jsonl"):
        with pytest.raises(StaleLinkError):
            open_named(opened(tmp_path), wrong)


def test_a_key_finds_its_episode_wherever_it_has_moved(tmp_path):
    path = write_scores(tmp_path / "a.jsonl", [0, 1])
    first = open_named(opened(tmp_path), "a.jsonl:1")
    path.unlink()
    write_lines(tmp_path / "b.jsonl", [verl_row(1, 1)])
    for name in (first.name, first.episode.key, first.episode.key.upper()):
        assert open_named(opened(tmp_path), name).name == f"b.jsonl:0~{first.episode.key}"
    with pytest.raises(StaleLinkError, match="has the key"):
        open_named(opened(tmp_path), "0" * 32)


def test_a_link_from_before_there_were_keys_still_holds(tmp_path):
    catalog = opened(write_scores(tmp_path / "a.jsonl", [0, 1]))
    assert open_named(catalog, "a.jsonl:1~39f986").id == 1
    with pytest.raises(StaleLinkError, match="is now another"):
        open_named(catalog, "a.jsonl:0~39f986")


@pytest.mark.parametrize("opening", ["", "run"])
def test_a_link_to_one_file_of_a_folder_dump_finds_its_episode(tmp_path, opening):
    for task in range(3):
        chat = [{"role": "user", "content": f"task {task}"}, {"role": "assistant", "content": "done"}]
        row = {"trajectory_format": "mini-swe-agent-1", "info": {}, "messages": chat}
        write_lines(tmp_path / "run" / f"t{task}" / f"t{task}.traj.json", [row])
    catalog, name = opened(tmp_path / opening), "run/" * (not opening) + "t1/t1.traj.json"
    assert len(catalog.dumps) == 1
    assert open_named(catalog, f"{name}:0").episode.messages[0].content == "task 1"
    with pytest.raises(StaleLinkError):
        open_named(catalog, f"{name}:1")


def test_step_means_the_checkpoints_even_where_some_rows_have_their_own(tmp_path):
    write_scores(tmp_path / "verl" / "100.jsonl", [1], step=100)
    for step in (50, 150):
        write_old_ragen(tmp_path / "ragen" / f"step_{step}" / "rollouts.pkl", [1], {})
    catalog = opened(tmp_path)
    rows = listing.rows_of(catalog, np.flatnonzero(listing.condition_mask(catalog, "step >= 100")))
    assert [(row.run, row.step) for row in rows] == [("ragen", 150), ("verl", 100)]


def test_a_link_tells_apart_responses_that_are_only_ids(tmp_path):
    before = opened(write_id_dump(tmp_path / "a.pkl"))
    name = open_named(before, "a.pkl:0").name
    after = opened(write_id_dump(tmp_path / "a.pkl", b"no", note=["", ""]))
    with pytest.raises(ReadError, match="has changed"):
        open_named(before, name)
    with pytest.raises(StaleLinkError, match="is now another"):
        open_named(after, name)
