"""Images as the diagnosis sees them in a reference of format 1, without running the UEN."""

import numpy as np

from driftguard.features.blocks import detail, layout, tone
from driftguard.features.blocks.block import Chunk
from driftguard.features.views import cut_views
from driftguard.stats.sample import Sample


def measured(images):
    views = [cut_views(image, tiles=1, ignore=(), preview=False) for image in images]
    chunk = Chunk(views, cuts={}, network=None)
    blocks = {each.BLOCK.name: each.BLOCK.measure(chunk) for each in (tone, detail, layout)}
    return Sample(blocks, np.array([view.digest for view in views]), None)
