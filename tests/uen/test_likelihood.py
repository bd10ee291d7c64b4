import numpy as np
import pytest
import torch
from scipy.special import log_expit, log_softmax, logsumexp

from driftguard.uen.likelihood import MAX_LOG_SCALE, MIN_LOG_SCALE, Mixture, quick_bits


def plain_bits(z, guess, pixels):
    return Mixture.from_z(z[None], guess[None]).bits(pixels[None])[0]


both_ways = pytest.mark.parametrize("bits", [plain_bits, quick_bits])


def random_z(rng, count, log_scale):
    z = rng.normal(0, 0.5, (100, count))
    z[40:70] += log_scale
    return torch.tensor(z, dtype=torch.float32)


def unit(levels):
    return torch.tensor(levels / 127.5 - 1, dtype=torch.float32)


def float64_bits(z, levels):
    """Of one pixel's three channels together, from differences of the logistic's CDF."""
    logits, means, log_scales, (green_red, blue_red, blue_green) = np.split(
        z.double().numpy().reshape(10, 10), [1, 4, 7]
    )
    x = levels / 127.5 - 1
    red, green = x[0] - means[0], x[1] - means[1]
    centres = means + np.array([0 * red, green_red * red, blue_red * red + blue_green * green])
    log_joint = log_softmax(logits[0])
    scales = np.exp(log_scales.clip(MIN_LOG_SCALE, MAX_LOG_SCALE))
    for level, value, centre, scale in zip(levels, x, centres, scales, strict=True):
        low = (value - 1 / 255 - centre) / scale if level > 0 else np.full(10, -np.inf)
        high = (value + 1 / 255 - centre) / scale if level < 255 else np.full(10, np.inf)
        # Mirrored into the lower tail, where the CDF keeps its digits.
        low, high = np.where(low > 0, -high, low), np.where(low > 0, -low, high)
        log_joint += log_expit(high) + np.log1p(-np.exp(log_expit(low) - log_expit(high)))
    return -logsumexp(log_joint) / np.log(2)


@both_ways
@pytest.mark.parametrize("log_scale", [-6, -3, 0, 3])
@pytest.mark.parametrize("channel", range(3))
def test_the_256_bins_sum_to_one(bits, log_scale, channel):
    rng = np.random.default_rng([channel, log_scale + 6])
    levels = np.repeat(rng.integers(256, size=(3, 1)), 256, axis=1)
    levels[channel] = np.arange(256)
    z = random_z(rng, 1, log_scale).repeat(1, 256)
    masses = 2 ** -bits(z, torch.zeros(3, 256), unit(levels))[channel]
    assert masses.sum().item() == pytest.approx(1, abs=2e-3)


@both_ways
@pytest.mark.parametrize("log_scale", [-8, -5, -3, 0, 3])
def test_agrees_with_float64_even_far_in_the_tails(bits, log_scale):
    rng = np.random.default_rng(log_scale + 8)
    levels = rng.integers(-30, 286, size=(3, 200)).clip(0, 255)
    z = random_z(rng, 200, log_scale)
    expected = [float64_bits(z[:, pixel], levels[:, pixel]) for pixel in range(200)]
    found = bits(z, torch.zeros(3, 200), unit(levels)).sum(0)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=2e-3)
    assert log_scale > -8 or max(expected) > 1000
