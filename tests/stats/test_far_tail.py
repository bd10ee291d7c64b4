"""P-values too small to count. benchmarks/far_tail.py checks them on real scores."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import hypergeom

from driftguard.reference.criteria import MIN_ALPHA, Criteria
from driftguard.stats.comparison import Comparison, Levers
from driftguard.stats.far_tail import weighted_draws
from driftguard.stats.permutation import importance_sampled, permutation_test
from driftguard.stats.tilted_draws import Tilts


class OneTest:
    def __init__(self, columns, observed, by_length=False):
        self.columns = np.asarray(columns - columns.mean(axis=0), np.float32)
        self.population, self.observed, self.by_length = len(columns), observed, by_length

    def statistics(self, subsets):
        sums = self.columns[subsets].sum(axis=1, dtype=float)
        return (np.square(sums).sum(axis=1) if self.by_length else sums.max(axis=1))[:, None]

    def levers(self, _):
        return Levers(self.columns, self.by_length)


def every_subset(population, size):
    return np.array(list(combinations(range(population), size)))


def test_tilted_draws_fall_as_often_as_their_ratios_say():
    rng, subsets = np.random.default_rng(0), every_subset(12, 4)
    log_odds = np.array([rng.normal(0, 1, 12), np.arange(12) // 8 * 2, np.zeros(12)], np.float32)
    tilts = Tilts(log_odds, 4)
    for tilt, chances in enumerate(np.exp(tilts.log_ratios(subsets)).T / len(subsets)):
        assert 0.85 < chances.sum() <= 1, "a ratio that errs high would make p-values too small"
        drawn = (2 ** tilts.draw(np.full(40_000, tilt), rng)).sum(axis=1)
        seen = np.bincount(drawn, minlength=2**12)[(2**subsets).sum(axis=1)]
        expected = chances / chances.sum() * 40_000
        assert seen.sum() == 40_000
        assert np.mean(np.square(seen - expected) / expected) < 1.2


@pytest.mark.parametrize("by_length", [False, True])
def test_weights_add_up_to_the_chances_of_a_full_enumeration(by_length):
    rng = np.random.default_rng(1)
    test = OneTest(rng.standard_t(2, (26, 6)).round(), np.arange(6), by_length)
    everything = test.statistics(every_subset(26, 6))[:, 0]
    draws = [weighted_draws(test.levers(0), test.observed, rng) for _ in range(12)]
    for bar in np.quantile(everything, [0.99, 0.9999]):
        found = [w[test.statistics(s)[:, 0] >= bar].sum() for s, w in draws]
        assert 0.85 < np.mean(found) / np.mean(everything >= bar) < 1.4


@pytest.mark.parametrize("marked_in_batch", [22, 28, 34])
def test_it_finds_fishers_exact_p_value_far_beyond_any_count(marked_in_batch):
    marked = (np.arange(200) < 40)[:, None] * 1.0
    test = OneTest(marked, np.arange(50) + 40 - marked_in_batch)
    exact = hypergeom.sf(marked_in_batch - 1, 200, 40, 50)
    assert exact < 1e-5
    assert 0.5 < permutation_test(test, MIN_ALPHA, np.ones(1)).p_value / exact < 2.5


@pytest.mark.parametrize("alpha", [1e-7, 1e-12])
def test_false_alarms_keep_to_a_fleets_alpha(alpha):
    """Every healthy batch is one of a few kinds, whose chances are known exactly."""
    marked, counts = (np.arange(200) < 40)[:, None] * 1.0, np.arange(41)
    tails, rate = hypergeom.sf(counts - 1, 200, 40, 50), 0.0
    near = counts[(alpha / 30 < tails) & (tails < alpha * 100)]
    for count in near:
        test = OneTest(marked, np.arange(50) + 40 - count)
        p_values = np.array([importance_sampled(test, 0, alpha, seed)[0] for seed in range(20)])
        rate += hypergeom.pmf(count, 200, 40, 50) * np.mean(p_values <= alpha)
    assert alpha / 10 < rate + tails[near[-1] + 1] <= alpha


def test_tilts_that_point_the_wrong_way_leave_the_p_value_valid():
    rng, p_values = np.random.default_rng(2), []
    for seed in range(300):
        test = OneTest(rng.normal(0, 1, (20, 1)), np.arange(5))
        test.levers = lambda _, test=test: Levers(-test.columns)
        p_values.append(importance_sampled(test, 0, 0.01, seed)[0])
    assert np.mean(np.array(p_values) <= 0.05) < 0.08


def test_columns_that_never_vary_give_no_evidence():
    for by_length in (False, True):
        test = OneTest(np.ones((30, 3)), np.arange(10), by_length)
        assert importance_sampled(test, 0, 1e-7, 0)[0] > 0.5


@pytest.mark.parametrize("alpha", [1e-4, 1e-7, MIN_ALPHA])
def test_a_clear_fault_reaches_any_alpha_in_a_bounded_number_of_draws(
    reference, out_of_focus, monkeypatch, alpha
):
    draws, statistics = [], Comparison.statistics
    monkeypatch.setattr(
        Comparison, "statistics", lambda self, s: draws.append(len(s)) or statistics(self, s)
    )
    result = reference.judge.check(out_of_focus[:30], Criteria(alpha))
    assert (result.status, result.causes[0].kind) == ("drift", "blur")
    assert result.p_value <= alpha and sum(draws) < 4000
    surest = min(result.tests, key=lambda test: test.p_value)
    assert surest.statistic > surest.threshold


def test_the_order_of_a_batch_does_not_touch_its_p_value(reference, out_of_focus):
    batches = out_of_focus[:20], out_of_focus[np.arange(20)[::-1]]
    assert len({reference.check(batch, alpha=1e-9).p_value for batch in batches}) == 1
