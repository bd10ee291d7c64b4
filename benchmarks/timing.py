"""What the speed benchmarks share: photographs as files, and contenders timed in turn."""

import statistics
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from benchmarks import resnet
from benchmarks.data import source
from driftguard.features import parallel
from driftguard.images.finding import find_images


def write_photos(data: Path, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    for index, item in enumerate(find_images(source(data, "real/photos"))):
        (folder / f"{index:04}.jpg").write_bytes(item.read())
    return sorted(folder.iterdir())


def median_seconds(contenders: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Taking turns spreads a machine's moods over all of them. A first round only warms up."""
    times = {name: [] for name in contenders}
    for _ in range(1 + rounds):
        for name, run in contenders.items():
            start = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def on_every_core(
    work: Callable[[Sequence[Path]], object], files: Sequence[Path], size: int
) -> None:
    """Peers get the pool of single-threaded workers that scoring uses: it suits them best too."""
    with ThreadPoolExecutor(parallel.worker_count()) as pool:
        deque(pool.map(work, parallel.batched(files, size)), maxlen=0)


def decode_alone(files: Sequence[Path]) -> None:
    def decode(some: Sequence[Path]) -> None:
        for file in some:
            with Image.open(file) as image:
                image.load()

    on_every_core(decode, files, 4)


def decode_and_embed(network, files: Sequence[Path], batch: int = resnet.BATCH) -> None:
    def embed(some: Sequence[Path]) -> None:
        resnet.embed(network, [resnet.resized(Image.open(file)) for file in some], batch)

    on_every_core(embed, files, batch)
