import pytest

from rollout_core.catalog.catalog import open_catalog
from rollout_core.runs.plan import Choices
from rollout_core.trainer_logs.library import read_logs


@pytest.fixture
def curves_in():
    def read(path, *elsewhere, layout=None):
        catalog = open_catalog([path], Choices(layout=layout))
        return read_logs(catalog.contents, catalog.dumps, elsewhere)

    return read
