"""What holds for every format."""

import pytest

import rollout_core
from rollout_core.catalog import episodes
from rollout_core.catalog.catalog import open_catalog
from rollout_core.dump import episode_record
from rollout_core.formats.registry import built_in_formats
from rollout_core.runs.plan import Choices
from tests.support.dumps import sample_dumps

NAMES = [
    format.name for format in built_in_formats() if format.name != "probe"
]  # test_probe.py has its own samples


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return sample_dumps(tmp_path_factory.mktemp("samples"))


@pytest.mark.parametrize("name", NAMES)
def test_episodes_have_their_outcome_group_and_problem(samples, name):
    dump = rollout_core.load(samples[name])
    first, second, third = dump.episodes
    assert [(e.index, e.success, e.reward, e.turns) for e in dump.episodes] == [
        (0, True, 1, 1),
        (1, False, 0, 1),
        (2, False, 0, 1),
    ]
    assert first.group == second.group != third.group
    assert first.problem == second.problem != third.problem
    assert dump.warnings == []


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("small_file", [0, 2**30])
def test_the_index_gives_back_the_same_episodes(samples, name, small_file, monkeypatch):
    monkeypatch.setattr(episodes, "_SMALL_FILE", small_file)
    catalog = open_catalog([samples[name]], Choices())
    assert [dump.info.format for dump in catalog.dumps] == [name]
    fetched = [episodes.fetch_episode(catalog, episode_id) for episode_id in range(len(catalog))]
    assert list(map(episode_record, fetched)) == list(
        map(episode_record, rollout_core.load(samples[name]).episodes)
    )
