import pytest

import atlaslab as al
from tests.views.explorer.programs import NEST


@pytest.fixture(scope="session")
def nest_run(tmp_path_factory):
    source = tmp_path_factory.mktemp("explorer") / "nest.c"
    source.write_text(NEST)
    return al.load(source, opt=0).run()


@pytest.fixture
def explorer(nest_run):
    view = al.explore(nest_run)
    yield view
    view.close()
