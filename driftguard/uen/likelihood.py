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
        # The outermost bins reach far enough to hold the whole tail.
        above = torch.where(observed > 1 - HALF_BIN, 1e4, HALF_BIN)
        below = torch.where(observed < HALF_BIN - 1, 1e4, HALF_BIN)
        # s(a) - s(b) = s(a) s(-b) (1 - exp(b - a)): no cancellation, however far out the bin lies.
        return (
            F.logsigmoid((above + residual) * precision)
            + F.logsigmoid((below - residual) * precision)
            + torch.log(-torch.expm1(-(above + below) * precision))
        )
