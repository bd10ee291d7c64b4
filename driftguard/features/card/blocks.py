"""Each function gives the block of its name. `features/blocks/` says what the measures mean."""

import torch
from torch import Tensor
from torch.nn import functional as F

from driftguard.features.blocks.detail import (
    AVERAGE_BY_GROUP,
    DCT,
    DETAIL,
    RIPPLE_CAP,
    RIPPLES,
    ROUNDING_VARIANCE,
    waves,
)
from driftguard.features.blocks.layout import GRIDS
from driftguard.features.blocks.structure import (
    CELLS,
    EDGE_CELLS,
    HALF_EDGE,
    LEAST_LEVEL,
    STEPS_PER_LOG,
)
from driftguard.features.blocks.tone import LUMA, TONE, ranks
from driftguard.features.card.views import CardViews, constant
from driftguard.features.views import BLOCK_SIDE, BLOCKS_PER_SIDE, JPEG_GRID, MOSAIC
from driftguard.uen.float32 import product


def tone(views: CardViews) -> Tensor:
    channels = views.overview.flatten(1, 2).mT.contiguous()
    red, green, blue = channels.int().unbind(1)
    luma = ((77 * red + 150 * green + 29 * blue + 128) >> 8).byte().sort().values
    saturation = channels.amax(1) - channels.amin(1)
    mean, brightest = channels.mean(2, dtype=torch.float32), channels.amax(2).float()
    levels = {"darkest": 0.001, "shadows": 0.1, "median": 0.5, "highlights": 0.9}
    measures = {
        **{name: luma[:, ranks(share)[0]] for name, share in levels.items()},
        "brightness": _luma(mean),
        "log_contrast": luma[:, 4::8].float().std(1, correction=0).log1p(),
        "brightest_red": brightest[:, 0],
        "brightest_green": brightest[:, 1],
        "brightest_blue": brightest[:, 2],
        "red_cast": mean[:, 0] - mean[:, 1],
        "blue_cast": mean[:, 2] - mean[:, 1],
        "highlight_red_cast": brightest[:, 0] - brightest[:, 1],
        "highlight_blue_cast": brightest[:, 2] - brightest[:, 1],
        "saturation": saturation.mean(1, dtype=torch.float32),
        "least_saturation": saturation.sort().values[:, ranks(0.1)[0]],
    }
    return torch.stack([measures[name].float() for name in TONE], dim=1)


def detail(views: CardViews) -> tuple[Tensor, Tensor]:
    """With the map of sharpness that `layout` needs."""
    mosaics, luma = views.blocks.float(), _luma(views.thumbnail.float())
    spectral, sharpness = _spectra(mosaics)
    across, down = ((luma.diff(dim=axis).abs().mean((1, 2)) + 0.1).log() for axis in (2, 1))
    log_width, log_height = views.size.double().log().unbind(1)
    measures = {
        **spectral,
        **_ripples(mosaics),
        "blockiness": _blockiness(mosaics),
        "coarse_direction": across - down,
        "log_width": log_width,
        "log_height": log_height,
        "log_aspect": log_width - log_height,
    }
    return torch.stack([measures[name].float() for name in DETAIL], dim=1), sharpness


def layout(views: CardViews, sharpness: Tensor) -> Tensor:
    thumbnails = views.thumbnail.float()
    red, green, blue = thumbnails.unbind(3)
    maps = {
        "brightness": _luma(thumbnails),
        "red_cast": red - green,
        "blue_cast": blue - green,
        "sharpness": sharpness,
    }
    return torch.hstack([_pooled(maps[name], side).flatten(1) for name, (side, _) in GRIDS.items()])


def structure(views: CardViews) -> Tensor:
    luma = views.outline.float()
    across, down = _steps((luma + (3 + 0.15 * luma.mean((1, 2), keepdim=True))).log())
    weight = 1 / (across**2 + down**2 + HALF_EDGE**2)
    edges = [(across**2 - down**2) * weight, 2 * across * down * weight]
    padded = _padded(luma)
    around = padded[:, :-2, 1:-1] + padded[:, 2:, 1:-1] + padded[:, 1:-1, :-2] + padded[:, 1:-1, 2:]
    levels = [luma, (luma - around / 4).abs(), torch.hypot(*_steps(_pooled(luma, EDGE_CELLS)))]
    codes = [128 + 127 * _pooled(part, EDGE_CELLS) for part in edges]
    codes += [STEPS_PER_LOG * (_pooled(level, CELLS) / LEAST_LEVEL).log1p() for level in levels]
    return torch.hstack([code.flatten(1) for code in codes]).round().clamp(0, 255).byte()


def _spectra(mosaics: Tensor) -> tuple[dict[str, Tensor], Tensor]:
    side, device = MOSAIC // JPEG_GRID, mosaics.device
    cells = mosaics.view(-1, side, JPEG_GRID, side, JPEG_GRID).transpose(2, 3)
    power = product(cells.reshape(-1, side**2, JPEG_GRID**2), constant(device, DCT.copy)).square()
    averages = constant(device, AVERAGE_BY_GROUP.copy)
    by_group = ((product(power, averages) + float(ROUNDING_VARIANCE)).log() / 2).mT
    level, ordered = by_group.mean(2), by_group[:, :6].sort().values
    edges = ordered[:, :, -(side**2) // 8 :].mean(2)
    empty = product((power < 0.5).float(), averages).mean(1)
    return {
        **{f"band_{band}": level[:, band] for band in range(6)},
        **{f"falloff_{band}": edges[:, band + 1] - edges[:, band] for band in range(5)},
        "sharpness": edges[:, 3] - edges[:, 0],
        "noise_floor": ordered[:, 4:, : side**2 // 4].mean((1, 2)),
        "finest_edges": edges[:, 5],
        "empty_middle_share": empty[:, 2],
        "empty_high_share": empty[:, 4],
        "fine_direction": level[:, 6] - level[:, 7],
    }, by_group[:, 3].unflatten(1, (side, side))


def _blockiness(mosaics: Tensor) -> Tensor:
    both = torch.stack([mosaics, mosaics.mT], dim=1).unflatten(2, (-1, BLOCK_SIDE))
    steps = (both[:, :, :, 6:11:2] - both[:, :, :, 5:10:2]).abs().sqrt()
    left, across, right = (steps.mean((2, 4)).sum(1) + 0.1).unbind(1)
    return 2 * torch.log(2 * across / (left + right))


def _ripples(mosaics: Tensor) -> dict[str, Tensor]:
    both = torch.cat([mosaics[:, :, ::3], mosaics[:, ::3].mT], dim=1)
    steps, roughness = both.unflatten(1, (-1, BLOCK_SIDE)), {}
    for order in (1, 2, 3):
        steps = steps.diff(dim=2)
        roughness[order] = (steps.abs().clamp(max=RIPPLE_CAP).mean(3) + 0.2).log()
    return {
        name: torch.stack([_ripple(roughness[order], periods) for order in orders]).amax(0)
        for name, (orders, periods) in RIPPLES.items()
    }


def _ripple(roughness: Tensor, periods: tuple[float, ...]) -> Tensor:
    pairs = torch.view_as_real(constant(roughness.device, waves, roughness.shape[2], periods))
    amplitudes = torch.hypot(*(product(roughness, part) for part in pairs.unbind(2)))
    return (amplitudes.sort(dim=1).values[:, BLOCKS_PER_SIDE].amax(1) + 0.01).log()


def _luma(colours: Tensor) -> Tensor:
    return (colours * constant(colours.device, LUMA.copy)).sum(-1)


def _padded(maps: Tensor) -> Tensor:
    return F.pad(maps[:, None], (1, 1, 1, 1), mode="replicate")[:, 0]


def _steps(maps: Tensor) -> tuple[Tensor, Tensor]:
    padded = _padded(maps)
    return padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2], padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]


def _pooled(maps: Tensor, side: int) -> Tensor:
    return F.avg_pool2d(maps[:, None], maps.shape[-1] // side)[:, 0]
