"""Measuring many images at once on a card, so that the host's cores are left to decode."""

from functools import partial
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from driftguard.features.card import blocks
from driftguard.features.card.views import CardViews
from driftguard.features.view_stack import ViewStack
from driftguard.uen.accelerator import BatchSize, on_device

BATCH = 2048


class CardMeasures:
    """One may be called from many threads."""

    # Any other block, and any later version of these, is measured by the workers.
    columns = ("tone", "detail", "layout", "structure")

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self.batch_size = BatchSize(BATCH, device)

    def __call__(self, views: ViewStack) -> dict[str, NDArray[Any]]:
        run = partial(self._run, views)
        return on_device(self._device, partial(self.batch_size.fit, run, len(views)))

    @torch.inference_mode()
    def _run(self, views: ViewStack, size: int) -> dict[str, NDArray[Any]]:
        batches = (slice(start, start + size) for start in range(0, len(views), size))
        parts = [measure(CardViews.upload(views, rows, self._device)) for rows in batches]
        by_column = zip(self.columns, zip(*parts, strict=True), strict=True)
        return {column: torch.cat(each).cpu().numpy() for column, each in by_column}


def measure(views: CardViews) -> tuple[Tensor, ...]:
    """In the order of `CardMeasures.columns`. Nothing here waits for the card."""
    detail, sharpness = blocks.detail(views)
    return blocks.tone(views), detail, blocks.layout(views, sharpness), blocks.structure(views)
