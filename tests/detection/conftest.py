import pytest

import driftguard
from tests.pictures import blurred, scenes


@pytest.fixture(scope="session")
def pool():
    """Scores of independent images from one source. `reference` holds the first 300."""
    return driftguard.score(scenes(900, seed=0))


@pytest.fixture(scope="session")
def reference(pool):
    return driftguard.Reference.build(pool[:300])


@pytest.fixture(scope="session")
def clean(pool):
    return pool[300:]


@pytest.fixture(scope="session")
def out_of_focus():
    return driftguard.score([blurred(image) for image in scenes(60, seed=1)])
