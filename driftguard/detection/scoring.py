"""From images to scores: streamed, in parallel, in bounded memory."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from driftguard.detection.content import Embedder
from driftguard.detection.fingerprint import SIGNATURE, Fingerprint
from driftguard.detection.measures import measure
from driftguard.detection.result import Skipped
from driftguard.detection.scores import PLAIN_COLUMNS, Scores, as_column, join_tables
from driftguard.detection.settings import Settings
from driftguard.images.decoding import decode
from driftguard.images.item import Item, UnreadableImage
from driftguard.images.sources import find_images
from driftguard.images.views import Views, cut_views, without_areas
from driftguard.uen.devices import resolve_device
from driftguard.uen.inference import SignatureReader
from driftguard.uen.weights import Weights

CPU_CHUNK = 32
GPU_CHUNK = 256
MAX_WORKERS = 16
PARALLEL_DOWNLOADS = 32


def score(images: Any, settings: Settings | None = None, *, progress: bool = False) -> Scores:
    """Score images once, to build references from or to check any number of times."""
    if isinstance(images, Scores):
        if settings is not None:
            expected = Scorer(settings).fingerprint
            if settings.content is None:  # embeddings may have been added since
                expected = replace(expected, content=images.fingerprint.content)
            expected.require_same(images.fingerprint)
        return images
    return Scorer(settings or Settings()).score(images, progress)


class _Chunk(NamedTuple):
    table: pa.Table
    skipped: dict[int, Skipped]  # by position in the chunk


class Scorer:
    def __init__(self, settings: Settings, weights: Weights | None = None) -> None:
        weights = weights or Weights.read(settings.weights)
        device = resolve_device(settings.device)
        self._settings = settings
        self._reader = _reader(weights, device, _dtype(settings, device))
        self._embedder = None if settings.content is None else Embedder(settings.content, device)
        self.fingerprint = Fingerprint(
            signature=SIGNATURE,
            weights=weights.origin,
            weights_sha256=weights.sha256,
            tiles=settings.tiles,
            ignore=tuple(settings.ignore),
            value_range=settings.value_range,
            content=self._embedder.name if self._embedder else None,
        )

    def score(self, images: Any, progress: bool) -> Scores:
        items = find_images(images)
        tables, skipped, seen = [], {}, 0
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        bar = Progress(*columns, console=Console(stderr=True), transient=True, disable=not progress)
        task = bar.add_task("Scoring", total=len(items) if isinstance(items, Sized) else None)
        with bar:
            for chunk in self._chunks(items):
                tables.append(chunk.table)
                skipped |= {seen + position: image for position, image in chunk.skipped.items()}
                seen += len(chunk.table) + len(chunk.skipped)
                bar.update(task, completed=seen)
        return Scores(
            join_tables(tables),
            self.fingerprint,
            tuple(skipped.values()),
            tuple(skipped),
            self._settings,
        )

    def _chunks(self, items: Iterable[Item]) -> Iterator[_Chunk]:
        """Each worker takes a chunk from file to scores, so no core waits for another."""
        size = CPU_CHUNK if self._reader.device.type == "cpu" else GPU_CHUNK
        workers = min(MAX_WORKERS, _usable_cores())
        remaining = iter(items)
        pending: deque[Future[_Chunk]] = deque()
        with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as downloads, _workers(workers) as pool:
            while chunk := list(islice(remaining, size)):
                started = [
                    replace(item, read=downloads.submit(item.read).result) if item.remote else item
                    for item in chunk
                ]
                pending.append(pool.submit(self._score_chunk, started))
                if len(pending) > workers + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _score_chunk(self, items: list[Item]) -> _Chunk:
        settings = self._settings
        read, cut, prepared, skipped = [], [], [], {}
        for position, item in enumerate(items):
            try:
                image = decode(
                    item.read(), value_range=settings.value_range, max_pixels=settings.max_pixels
                )
            except UnreadableImage as reason:
                skipped[position] = Skipped(item.name, str(reason))
                continue
            image = without_areas(image, settings.ignore)
            read.append(item)
            cut.append(cut_views(image, settings.tiles, settings.ignore, settings.keep_pixels))
            if self._embedder:
                prepared.append(self._embedder.prepare(image))
            del image  # or two large frames are held at once
        if not read:
            return _Chunk(PLAIN_COLUMNS.empty_table(), skipped)

        blocks = self._signatures(cut) | measure(cut)
        if self._embedder:
            blocks["content"] = self._embedder(prepared)
        plain = {
            name: [getattr(source, name) for source in sources]
            for sources, names in (
                (read, ("name", "time", "group")),
                (cut, ("width", "height", "digest", "preview")),
            )
            for name in names
        }
        table = pa.table(plain | {"nll": blocks["thumbnail"][:, 0]}, schema=PLAIN_COLUMNS)
        for name, block in blocks.items():
            table = table.append_column(name, as_column(block))
        return _Chunk(table, skipped)

    def _signatures(self, cut: list[Views]) -> dict[str, Any]:
        tiled = {row: views.tiles for row, views in enumerate(cut) if views.tiles is not None}
        thumbnails = np.stack([views.thumbnail for views in cut])
        signatures, heatmaps = self._reader(np.concatenate([thumbnails, *tiled.values()]))
        of_thumbnails, of_tiles = np.split(signatures, [len(cut)])
        tiles = of_thumbnails.copy()
        tiles[list(tiled)] = of_tiles.reshape(-1, self._settings.tiles, tiles.shape[1]).mean(axis=1)
        return {"thumbnail": of_thumbnails, "tiles": tiles, "heatmap": heatmaps[: len(cut)]}


@lru_cache(maxsize=4)
def _reader(weights: Weights, device: torch.device, dtype: torch.dtype) -> SignatureReader:
    return SignatureReader(weights.network(), device, dtype)


def _dtype(settings: Settings, device: torch.device) -> torch.dtype:
    if settings.precision == "auto":
        return torch.float16 if device.type == "cuda" else torch.float32
    dtype: torch.dtype = getattr(torch, settings.precision)
    return dtype


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _workers(count: int) -> Iterator[ThreadPoolExecutor]:
    """Threads that each run torch on one core: its own threads stall when a core is taken."""
    callers_threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(count, initializer=_use_one_thread)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(callers_threads)


def _use_one_thread() -> None:
    torch.get_num_threads()  # torch sets a thread up at its first use, which would undo the next
    torch.set_num_threads(1)
