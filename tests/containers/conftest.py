import pytest

from tests.monitoring.conftest import quick_publishing  # noqa: F401


@pytest.fixture(autouse=True)
def _without_drawing(quick_publishing):  # noqa: F811
    pass
