"""The mixture of discretized logistics that Z describes."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

COMPONENTS = 10
Z_CHANNELS = 10 * COMPONENTS

HALF_BIN = 1 / 255
MIN_LOG_SCALE = -7.0
MAX_LOG_SCALE = 4.0
_LOG2_E = math.log2(math.e)
_FAR = 40.0
_RARE = 1e-13  # far enough above exp(-_FAR) for the clamps not to show


class Mixture(NamedTuple):
    """Z by meaning. Each part is (n, 3, components, pixels), but the logits have no 3."""

    logits: Tensor
    means: Tensor
    log_scales: Tensor
    coefficients: Tensor  # green on red, blue on red, blue on green

    @classmethod
    def from_z(cls, z: Tensor, guess: Tensor) -> "Mixture":
        """Z (n, 100, pixels) holds the means as offsets from `guess` (n, 3, pixels)."""
        logits, offsets, log_scales, coefficients = z.unflatten(1, (-1, COMPONENTS)).split(
            [1, 3, 3, 3], dim=1
        )
        return cls(logits.squeeze(1), offsets + guess.unsqueeze(2), log_scales, coefficients)

    def bits(self, pixels: Tensor) -> Tensor:
        """-log2 of p(red), p(green | red) and p(blue | red, green) for pixels (n, 3, pixels)."""
        joint = [self.logits]
        for channel in self._log_bin_mass(pixels.unsqueeze(2)).unbind(1):
            joint.append(joint[-1] + channel)
        return torch.stack(joint, dim=1).logsumexp(2).diff(dim=1) / -math.log(2)

    def _log_bin_mass(self, observed: Tensor) -> Tensor:
        red, green, blue = (observed - self.means).unbind(1)
        green_on_red, blue_on_red, blue_on_green = self.coefficients.unbind(1)
        residual = torch.stack(
            [red, green - green_on_red * red, blue - blue_on_red * red - blue_on_green * green],
            dim=1,
        )
        precision = torch.exp(-self.log_scales.clamp(MIN_LOG_SCALE, MAX_LOG_SCALE))
        above, below = _bin_reach(observed)
        # s(a) - s(b) = s(a) s(-b) (1 - exp(b - a)): no cancellation, however far out the bin lies.
        return (
            F.logsigmoid((above + residual) * precision)
            + F.logsigmoid((below - residual) * precision)
            + torch.log(-torch.expm1(-(above + below) * precision))
        )


def quick_bits(z: Tensor, guess: Tensor, pixels: Tensor) -> Tensor:
    """`Mixture.bits` for Z (100, pixels) and (3, pixels), at a third of the cost on a CPU.

    It multiplies probabilities in place of adding their logarithms, and leaves to `Mixture` the
    few pixels that are too improbable for that.
    """
    logits, offsets, log_scales, coefficients = z.view(10, COMPONENTS, -1).split([1, 3, 3, 3])
    residual = (pixels - guess)[:, None] - offsets
    red, green, blue = residual
    blue.addcmul_(coefficients[1], red, value=-1).addcmul_(coefficients[2], green, value=-1)
    green.addcmul_(coefficients[0], red, value=-1)
    # Powers of two: on some processors torch's exp takes four times as long as its exp2.
    precision = log_scales.clamp(MIN_LOG_SCALE, MAX_LOG_SCALE).mul_(-_LOG2_E).exp2_()
    above, below = (reach[:, None] for reach in _bin_reach(pixels))

    # The clamps keep clear of subnormal numbers, which some processors are very slow at.
    mass = (above + residual).mul_(precision).clamp_(-_FAR, _FAR).sigmoid_()
    mass *= torch.sub(below, residual, out=residual).mul_(precision).clamp_(-_FAR, _FAR).sigmoid_()
    exponent = precision.mul_((above + below) * -_LOG2_E).clamp_(min=-_FAR * _LOG2_E)
    mass.addcmul_(mass, exponent.exp2_(), value=-1)

    joint = (logits[0] - logits[0].amax(0)).clamp_(min=-_FAR).mul_(_LOG2_E).exp2_()
    totals = [joint.sum(0)]
    for channel in mass:
        totals.append(joint.mul_(channel).clamp_(min=math.exp(-_FAR)).sum(0))
    bits = torch.stack(totals).log2_().diff(dim=0).neg_()

    rare = torch.nonzero(totals[-1] < _RARE)[:, 0]
    if len(rare):
        mixture = Mixture.from_z(z[None, :, rare], guess[None, :, rare])
        bits[:, rare] = mixture.bits(pixels[None, :, rare])[0]
    return bits


def _bin_reach(observed: Tensor) -> tuple[Tensor, Tensor]:
    """How far each value's bin reaches up and down. The outermost hold the whole tail."""
    return (
        torch.where(observed > 1 - HALF_BIN, 1e4, HALF_BIN),
        torch.where(observed < HALF_BIN - 1, 1e4, HALF_BIN),
    )
