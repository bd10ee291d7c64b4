import pytest

from driftguard import Reference
from tests.classifier import classified


@pytest.fixture(scope="session")
def model_reference(pool):
    return Reference.build(classified(pool[:300], seed=100, labelled=True))
