"""What the speed benchmarks share: photographs as files, and contenders timed in turn."""

import statistics
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from benchmarks import decoders, resnet
from benchmarks.data import source
from driftguard.features.model_threads import model_threads
from driftguard.features.parallel import batched, worker_count
from driftguard.features.processes import Workers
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


@cache
def workers() -> Workers:
    """The peers get the worker processes that scoring has, and its threads for their model."""
    return Workers(worker_count())


def decode_alone(files: Sequence[Path]) -> None:
    size = min(32, max(1, len(files) // (8 * worker_count())))
    deque(workers().map(decoders.decode, batched(files, size)), maxlen=0)


def decode_and_embed(network, files: Sequence[Path], batch: int = resnet.BATCH) -> None:
    def embed(some: Sequence[Path]) -> None:
        resnet.embed(network, workers().call(decoders.decode_and_resize, some), batch)

    with model_threads(worker_count()) as threads:
        deque(threads.map(embed, batched(files, batch)), maxlen=0)
