"""A classifier of driftguard's own, whose mistakes are not those of the user's model."""

import numpy as np
from scipy import linalg, sparse

from driftguard.features.blocks.block import Floats
from driftguard.stats.sample import Rows

KERNEL_DECAY = 2.0
RIDGE = 0.3


class SecondOpinion:
    """Kernel ridge regression on the reference. Support is about 1 for an image's class, and 0
    for other classes and for images unlike any in the reference.
    """

    def __init__(self, distances: Floats, classes: Rows, class_count: int, units: Rows) -> None:
        """`distances`: squared, among the reference's images. `units`: those left out together."""
        count = len(classes)
        kernel = _kernel(distances)
        kernel[np.diag_indices(count)] += RIDGE
        lower = linalg.lapack.spotri(linalg.cholesky(kernel.T, lower=True), lower=True)[0]
        inverse = lower + np.tril(lower, -1).T
        targets = sparse.csr_array(
            (np.ones(count, np.float32), (classes, np.arange(count))), (class_count, count)
        )
        self._weights: Floats = (targets @ inverse).T

        # The support that each image would get had its unit been left out has a closed form.
        residuals = self._weights / inverse.diagonal()[:, None]
        for unit in np.flatnonzero(np.bincount(units) > 1):
            rows = np.flatnonzero(units == unit)
            residuals[rows] = np.linalg.solve(inverse[np.ix_(rows, rows)], self._weights[rows])
        self.left_out: Floats = targets.T.toarray() - residuals

    def support(self, distances: Floats) -> Floats:
        """(images, classes), from the squared distances to the reference's images."""
        return _kernel(distances) @ self._weights


def _kernel(distances: Floats) -> Floats:
    # The limit keeps out subnormal numbers, which are slow.
    return np.asarray(np.exp(-KERNEL_DECAY * distances.clip(max=20)))
