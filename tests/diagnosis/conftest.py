import numpy as np
import pytest

from driftguard.diagnosis.explain import Explainer
from driftguard.features.blocks import detail, layout, tone
from driftguard.features.blocks.block import Chunk
from driftguard.features.views import cut_views
from driftguard.stats.sample import Sample


def _measured(images):
    views = [cut_views(image, tiles=1, ignore=(), preview=False) for image in images]
    chunk = Chunk(views, cuts={}, network=None)
    blocks = {each.BLOCK.name: each.BLOCK.measure(chunk) for each in (tone, detail, layout)}
    return Sample(blocks, np.array([view.digest for view in views]), None)


def _like_new_images(sample):
    """Repeated rows with digests of their own: a large batch without the cost of drawing one."""
    return Sample(sample.blocks, np.arange(len(sample)), None)


@pytest.fixture(scope="session")
def explainer_of():
    """From reference images to a function that explains a batch, without running the network."""

    def build(reference, by_time=False):
        explainer = Explainer(_measured(reference))

        def explain(images, rows=None):
            batch = _measured(images)
            if rows is not None:
                batch = _like_new_images(batch[rows])
            return explainer.explain(batch, np.full(len(batch), 0.01), by_time)

        return explain

    return build
