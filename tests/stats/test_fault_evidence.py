"""The test "fault": it keeps the false-alarm rate, and sees a fault in part of a batch."""

import numpy as np
import pytest
from scipy.stats import binomtest

import driftguard
from benchmarks.camera_faults import noise
from driftguard import Reference, Scores
from driftguard.stats.sample import Sample
from tests.pictures import scenes

pytestmark = pytest.mark.filterwarnings("ignore::driftguard.DriftguardWarning")


def fault_test(result):
    (test,) = (test for test in result.tests if test.name == "fault")
    return test


def test_clean_batches_look_faulty_at_the_rate_alpha(pool):
    """A small reference is the most overfitted. Batches that shared one would alarm together."""
    rng, p_values, scores = np.random.default_rng(1), [], pool.without_pixels()
    for _ in range(80):
        rows, batch = np.split(rng.permutation(len(pool))[:50], [30])
        p_values.append(fault_test(Reference.build(scores[rows]).check(scores[batch])).p_value)
    for alpha in (0.01, 0.05, 0.2):
        alarms = int(np.sum(np.array(p_values) <= alpha))
        assert binomtest(alarms, len(p_values), alpha, "greater").pvalue > 0.001, (alpha, alarms)
    assert np.mean(np.array(p_values) <= 0.5) > 0.3, "valid, but too timid"


def test_an_images_evidence_does_not_depend_on_its_batch(reference, clean, out_of_focus):
    """Or the two sides of a permutation could not trade places."""
    evidence = reference.judge.baseline.fault_evidence
    mixed = Sample.of(Scores.concat([clean[:10], out_of_focus]))
    alone = evidence(mixed[np.arange(10)].blocks)
    assert evidence(mixed.blocks)[:10] == pytest.approx(alone, abs=1e-3)


def test_a_mild_fault_in_part_of_a_batch_is_seen(reference, clean):
    noisy = driftguard.score([noise(image, sd=6) for image in scenes(15, seed=3)])
    result = reference.check(Scores.concat([noisy, clean[:35]]))
    assert fault_test(result).p_value <= 0.001
    assert (result.status, result.causes[0].kind) == ("drift", "noise")
