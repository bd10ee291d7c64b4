import numpy as np
import pytest

from tests.pictures import scenes


@pytest.fixture(scope="session")
def views():
    return np.stack([np.asarray(image) for image in scenes(100, seed=0, size=(32, 32))])


@pytest.fixture(scope="session")
def prepared():
    """Images as the content model takes them."""
    return [np.asarray(image) for image in scenes(40, seed=0, size=(224, 224))]
