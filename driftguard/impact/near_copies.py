"""Groups that nobody named: several shots of one thing, or augmented copies of one image."""

import numpy as np
from scipy.sparse import csgraph, csr_array

from driftguard.impact.descriptors import Distances, appearance
from driftguard.stats.sample import Rows, Sample

# A near copy's squared distance is under this part of that to the neighbour of this rank.
PART, RANK = 0.25, 12
LEAST_SHARE = 0.25  # of the images; in a small set, some look like copies by chance


def near_copy_groups(images: Sample) -> Rows | None:
    """A number for each image's group. None unless near copies are common."""
    if len(images) <= RANK:
        return None
    vectors = appearance(images)
    distances = Distances(vectors)(vectors)
    reach = PART * np.partition(distances, RANK, axis=1)[:, RANK]
    near = distances < np.minimum.outer(reach, reach)
    groups: Rows = csgraph.connected_components(csr_array(near), directed=False)[1].astype(np.intp)
    return groups if np.mean(np.bincount(groups)[groups] > 1) >= LEAST_SHARE else None
