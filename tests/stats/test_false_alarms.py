"""The promise itself: clean batches alarm at the rate alpha, and no more."""

import numpy as np
import pytest
from scipy.stats import binomtest

import driftguard
from driftguard import DriftguardWarning, Reference
from driftguard.stats.permutation import permutation_test
from tests.pictures import clips

# A seed may draw a few clean images that happen to look dependent.
pytestmark = pytest.mark.filterwarnings("ignore::driftguard.DriftguardWarning")
FRAMES_A_CLIP = 5


def assert_valid(p_values, alphas=(0.01, 0.05, 0.2)):
    for alpha in alphas:
        alarms = int(np.sum(np.array(p_values) <= alpha))
        assert binomtest(alarms, len(p_values), alpha, "greater").pvalue > 0.001, (alpha, alarms)
    assert np.mean(np.array(p_values) <= 0.5) > 0.3, "valid, but too timid"


@pytest.fixture(scope="module")
def frames():
    return driftguard.score(clips(100, FRAMES_A_CLIP, seed=0)).without_pixels()


def frames_of(chosen):
    rows = (chosen[:, None] * FRAMES_A_CLIP + np.arange(FRAMES_A_CLIP)).ravel()
    return rows, rows // FRAMES_A_CLIP


@pytest.mark.parametrize(("reference_size", "batch_size"), [(40, 5), (200, 10), (60, 200)])
def test_clean_batches_against_redrawn_references(pool, reference_size, batch_size):
    rng, p_values, scores = np.random.default_rng(batch_size), [], pool.without_pixels()
    for _ in range(40):
        rows, others = np.split(rng.permutation(len(pool)), [reference_size])
        reference = Reference.build(scores[rows])
        for batch in others[: 3 * batch_size].reshape(3, -1):
            p_values.append(reference.check(scores[batch]).p_value)
    assert_valid(p_values)


def test_clips_keep_the_rate_with_groups_and_lose_it_without(frames):
    rng, grouped, ungrouped = np.random.default_rng(0), [], []
    for trial in range(25):
        chosen, others = np.split(rng.permutation(100), [60])
        rows, groups = frames_of(chosen)
        reference = Reference.build(frames[rows], groups)
        for batch, labels in map(frames_of, others.reshape(4, -1)):
            grouped.append(reference.check(frames[batch], labels).p_value)
        if trial < 5:
            ungrouped.append(Reference.build(frames[rows]).check(frames[batch]).status)
    assert_valid(grouped)
    assert ungrouped == ["drift"] * 5


def test_frames_without_groups_bring_a_warning_that_says_what_to_do(frames, reference):
    with pytest.warns(DriftguardWarning, match=r"look dependent.*groups="):
        Reference.build(frames)
    with pytest.warns(DriftguardWarning, match="batch's images look dependent"):
        reference.check(frames[:50])


def test_groups_count_as_one_image_each(frames):
    rows, groups = frames_of(np.arange(100))
    result = Reference.build(frames[rows[20:]], groups[20:]).check(frames[:20], groups[:20])
    assert result.status == "insufficient_data"
    assert "4 among its 20" in result.summary


class SkewedStatistics:
    """Correlated, heavy-tailed and tied: all that a combination of p-values might trip on."""

    population, observed = 60, np.arange(8)

    def __init__(self, rng):
        values = rng.standard_cauchy(self.population)
        self.table = np.column_stack([values, values**2, values > 1, np.ones(self.population)])

    def statistics(self, subsets):
        return self.table[subsets].sum(axis=1)


def test_the_combined_p_value_is_valid_whatever_the_statistics():
    rng = np.random.default_rng(0)
    tests = (SkewedStatistics(rng) for _ in range(1000))
    assert_valid([permutation_test(test, 0.01, np.arange(1.0, 5)).p_value for test in tests])
