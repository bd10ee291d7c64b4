"""Finding, in a sequence, runs of images that show a subject of their own."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from driftguard.stats.dependence import looks_dependent
from driftguard.stats.projection import Projection
from driftguard.stats.sample import Rows

MAX_IMAGES = 1000  # beyond this, the sequence is thinned
# Nearest neighbours that lead into or out of a run, as a share of its length.
MAX_CROSSING_SHARE = 0.3
# In a shorter run, a camera's frames cannot be told from shuffled ones.
MIN_RUN, MIN_RUN_SHARE = 24, 1 / 16


def separate_subjects(projection: Projection) -> Iterator[Rows]:
    """Runs that are unlike all the rest and shuffled within, as a class of a sorted data set is.

    A camera's stretches may be as unlike each other, but its frames follow on within them.
    """
    step = -(-len(projection) // MAX_IMAGES)
    points = np.hstack([block.normal[::step] for block in projection.blocks.values()])
    count = len(points)
    distances = cdist(points, points, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    links = np.zeros((count + 1, count + 1))
    links[np.arange(1, count + 1), distances.argmin(axis=1) + 1] = 1
    below = (links + links.T).cumsum(axis=0).cumsum(axis=1)

    starts, ends = np.triu_indices(count + 1, max(MIN_RUN, int(MIN_RUN_SHARE * count)))
    inside = below[ends, ends] - 2 * below[starts, ends] + below[starts, starts]
    crossing = (below[ends, -1] - below[starts, -1] - inside) / (ends - starts)
    crossing[ends - starts > count / 2] = np.inf
    while len(candidates := np.flatnonzero(crossing <= MAX_CROSSING_SHARE)):
        # The shortest first, since several subjects in a row are separate too.
        start, end = min(
            zip(starts[candidates], ends[candidates], strict=True), key=lambda run: run[1] - run[0]
        )
        # Its cleanest bounds, short of taking in a second subject.
        around = (starts < end) & (ends > start)
        best = np.where(around & (ends - starts < 1.5 * (end - start)), crossing, np.inf).argmin()
        crossing[(starts < ends[best]) & (ends > starts[best]) | around] = np.inf
        rows = np.arange(starts[best] * step, min(ends[best] * step, len(projection)))
        if looks_dependent(projection[rows]):
            return
        yield rows
