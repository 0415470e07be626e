"""What holds for every format. A new format needs only a module in `samples`."""

import shutil

import pytest

import rollout_core
from rollout_core.analysis.structure import read_structure
from rollout_core.catalog import episodes as fetching
from rollout_core.catalog.catalog import open_catalog
from rollout_core.dump import episode_record
from rollout_core.formats.recognition import is_dump
from rollout_core.formats.registry import built_in_formats
from rollout_core.formats.scalars import scalar_columns_of
from rollout_core.runs.plan import Choices
from tests.formats.samples import SECRET, all_samples
from tests.support.packers import PACKERS

SAMPLES = all_samples()


@pytest.fixture(scope="module", params=SAMPLES, ids=str)
def sample(request):
    return request.param


@pytest.fixture(scope="module")
def folder(sample, tmp_path_factory):
    """Shared by the tests, so those that change it take `copy`."""
    written = tmp_path_factory.mktemp("sample") / "results"
    written.mkdir()
    sample.write(written)
    return written


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "moved" / "elsewhere")


def catalog_of(folder):
    return open_catalog([folder], Choices())


def dump_paths(folder):
    return [path for dump in catalog_of(folder).dumps for path in dump.file.members or [dump.file.path]]


def outcomes(folder):
    return [(e.key, e.success, e.reward, e.step, e.messages) for e in rollout_core.load(folder).episodes]


def test_every_format_has_a_sample():
    assert {sample.format for sample in SAMPLES} == {format.name for format in built_in_formats()}


def test_episodes_have_their_outcome_group_and_problem(sample, folder):
    dump = rollout_core.load(folder)
    assert dump.warnings == []
    assert {dump.info.format for dump in catalog_of(folder).dumps} == {sample.format}
    for name in ("success", "reward", "turns"):
        assert tuple(getattr(episode, name) for episode in dump.episodes) == getattr(sample, name), name
    assert len({(episode.run, episode.step) for episode in dump.episodes}) == 1
    first, second, third = dump.episodes
    if sample.grouped:
        assert (first.dump, first.group) == (second.dump, second.group) != (third.dump, third.group)
    if sample.paired:
        assert first.problem == second.problem != third.problem


def test_keys_are_pinned_distinct_and_outlast_a_move_and_another_rule(sample, folder, copy):
    keys = [episode.key for episode in rollout_core.load(folder).episodes]
    assert keys[0] == sample.key, f"the key of {sample} is {keys[0]}"
    assert len(set(keys)) == 3
    assert [episode.key for episode in rollout_core.load(copy.parent, success="turns > 5").episodes] == keys


@pytest.mark.parametrize("small_file", [0, 2**30])
def test_the_index_gives_back_the_same_episodes(folder, small_file, monkeypatch):
    monkeypatch.setattr(fetching, "_SMALL_FILE", small_file)
    catalog = catalog_of(folder)
    fetched = [fetching.fetch_episode(catalog, episode_id) for episode_id in range(len(catalog))]
    loaded = rollout_core.load(folder).episodes
    assert list(map(episode_record, fetched)) == list(map(episode_record, loaded))


def test_the_scalars_are_those_of_the_whole_episodes(folder):
    for dump in catalog_of(folder).dumps:
        assert list(dump.file.read().scalar_columns()) == [scalar_columns_of(dump.file.read().episodes())]


def test_packed_files_give_the_same_episodes(sample, folder, copy):
    """The formats take turns with the codecs. Each codec meets each container in the containers' tests."""
    ending = list(PACKERS)[SAMPLES.index(sample) % len(PACKERS)]
    for path in dump_paths(copy):
        path.with_name(path.name + ending).write_bytes(PACKERS[ending](path.read_bytes()))
        path.unlink()
    assert outcomes(copy) == outcomes(folder)


def cut(content, share):
    return content[: int(share * len(content))].rstrip(b"}\r\n")


def damaged(content, share):
    at = int(share * len(content))
    return content[:at] + b'\xff"}\0' + content[at + 4 :]


@pytest.mark.parametrize("harm", [cut, damaged])
def test_a_harmed_file_breaks_no_reader_and_loses_nothing_in_silence(copy, harm):
    for path in sorted(path for path in copy.rglob("*") if path.is_file()):
        content = path.read_bytes()
        for share in (0, 0.3, 0.9):
            path.write_bytes(harm(content, share))
            catalog = catalog_of(copy)
            warnings, case = catalog.plan.warnings(), f"{path.name} at {share}"
            assert not [file for file in catalog.plan.unused if "unexpected content" in file.cause], case
            assert len(catalog) == 3 or warnings, case
        path.write_bytes(content)


def test_no_output_may_replace_it_even_when_cut(sample, copy):
    is_ours = sample.format == "export"
    for path in dump_paths(copy):
        assert is_dump(path) != is_ours
        path.write_bytes(cut(path.read_bytes(), 0.5))
        assert is_dump(path) or is_ours


def test_no_secret_is_shown_or_exported(folder, cli):
    catalog = catalog_of(folder)
    shown = [cli("export", folder).out, rollout_core.load(folder).episodes]
    for dump in catalog.dumps:
        structure = read_structure(dump.file)
        shown += [structure.metadata(), structure.entry(0), list(dump.file.read().scalar_columns())]
    assert SECRET not in repr(shown)
