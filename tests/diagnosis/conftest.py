import numpy as np
import pytest

from driftguard.diagnosis.batch.explainer import Explainer
from driftguard.stats.sample import Sample
from tests.diagnosis.samples import measured


def _like_new_images(sample):
    """Repeated rows with digests of their own: a large batch without the cost of drawing one."""
    return Sample(sample.blocks, np.arange(len(sample)), None)


@pytest.fixture(scope="session")
def explainer_of():
    """From reference images to a function that explains a batch, without running the network."""

    def build(reference):
        explainer = Explainer(measured(reference))

        def explain(images, rows=None):
            batch = measured(images)
            if rows is not None:
                batch = _like_new_images(batch[rows])
            return explainer.explain(batch, np.full(len(batch), 0.01))

        return explain

    return build
