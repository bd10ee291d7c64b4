"""Running a trained UEN over many views, as cheaply as the device allows."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from driftguard.uen.erasing import PATCH, PLACEMENTS, Square, erase, to_unit_range
from driftguard.uen.likelihood import Mixture
from driftguard.uen.network import UEN
from driftguard.uen.signature import HEATMAP_SIDE, summarize

# On a CPU these keep each step within the cache.
CPU_BATCH = 32
CPU_LIKELIHOOD_BATCH = 8
GPU_BATCH = 4096


class SignatureReader:
    """Takes over `network`. One reader may be called from many threads."""

    def __init__(self, network: UEN, device: torch.device, dtype: torch.dtype) -> None:
        for layer in list(network.modules()):
            if isinstance(layer, nn.Sequential) and isinstance(layer[1], nn.BatchNorm2d):
                layer[0], layer[1] = fuse_conv_bn_eval(layer[0], layer[1]), nn.Identity()  # type: ignore[type-var]
        network.branches.to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._network = network.to(device)
        self._dtype = dtype
        self.device = device
        self.batch_size = CPU_BATCH if device.type == "cpu" else GPU_BATCH

    @torch.inference_mode()
    def __call__(self, views: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Signatures (n, measures) and heatmaps (n, 64) of views (n, 32, 32, 3)."""
        while True:
            size = self.batch_size
            try:
                rows = self._run(torch.from_numpy(views).split(size)).numpy()
                return rows[:, : -(HEATMAP_SIDE**2)], rows[:, -(HEATMAP_SIDE**2) :]
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
                self.batch_size = size // 2

    def _run(self, batches: tuple[Tensor, ...]) -> Tensor:
        if self.device.type == "cuda":
            return self._run_overlapped(batches)
        # Kernels round differently at other batch sizes. Filling the last batch up makes an
        # image's scores independent of its place in the input.
        size = CPU_BATCH if self.device.type == "cpu" else 0
        rows = [self._read(_filled(batch, size).to(self.device))[: len(batch)] for batch in batches]
        return torch.cat(rows).cpu()

    def _run_overlapped(self, batches: tuple[Tensor, ...]) -> Tensor:
        """Queue everything without waiting: the next upload runs while this batch computes."""
        upload, compute = torch.cuda.Stream(self.device), torch.cuda.Stream(self.device)
        rows = []
        for batch in batches:
            with torch.cuda.stream(upload):
                pixels = batch.pin_memory().to(self.device, non_blocking=True)
            compute.wait_stream(upload)
            pixels.record_stream(compute)
            with torch.cuda.stream(compute):
                rows.append(self._read(pixels).to("cpu", non_blocking=True))
        compute.synchronize()
        return torch.cat(rows)

    def _read(self, pixels: Tensor) -> Tensor:
        views = to_unit_range(pixels)
        placements = PLACEMENTS[self._network.erasing]
        return torch.stack([self._read_patch(views, patch) for patch in placements]).mean(0)

    def _read_patch(self, views: Tensor, patch: Square) -> Tensor:
        erased = erase(views, patch)
        encoded = self._network.encode(erased.to(self._dtype))
        features = self._network.upsample(encoded, patch)
        inputs = (features, patch.pixels(erased[:, :3]), patch.pixels(views))
        step = CPU_LIKELIHOOD_BATCH if self.device.type == "cpu" else len(views)
        bits = [
            Mixture.from_z(self._network.z(some.float()), guess).bits(observed)
            for some, guess, observed in zip(*(part.split(step) for part in inputs), strict=True)
        ]
        early = [levels.fine for levels in encoded] + [levels.middle for levels in encoded]
        activations = [layer.mean((2, 3), dtype=torch.float32) for layer in early]
        return summarize(torch.cat(bits).unflatten(2, (PATCH, PATCH)), torch.cat(activations, 1))


def _filled(batch: Tensor, size: int) -> Tensor:
    missing = size - len(batch)
    return torch.cat([batch, batch[:1].expand(missing, -1, -1, -1)]) if missing > 0 else batch
