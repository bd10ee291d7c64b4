import numpy as np
import pytest
from scipy.stats import gaussian_kde

from driftguard.stats.kde import Kernel, divergence


def kl(batch, reference):
    kernel = Kernel.covering(np.r_[batch, reference], reference.std(), len(batch))
    return divergence(kernel.masses(batch).mean(axis=0), kernel.masses(reference).mean(axis=0))


def test_the_density_is_a_gaussian_kde():
    scores = np.random.default_rng(0).gamma(4, size=200)
    kernel = Kernel.covering(scores, scores.std(), len(scores))
    expected = gaussian_kde(scores, kernel.bandwidth / scores.std(ddof=1))(kernel.grid)
    np.testing.assert_allclose(kernel.density(scores), expected, atol=1e-4)


def test_kl_of_two_normals_is_near_its_closed_form():
    rng = np.random.default_rng(0)
    assert kl(rng.normal(1, 1, 20_000), rng.normal(0, 1, 20_000)) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("gap", [0, 0.1, 1e4])
def test_constant_scores_give_a_finite_kl(gap):
    divergence_found = kl(np.full(5, 3.0 + gap), np.full(50, 3.0))
    assert np.isfinite(divergence_found)
    assert (divergence_found > 1) == (gap > 0)
