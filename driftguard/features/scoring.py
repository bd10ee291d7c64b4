"""From images to scores: streamed, in parallel, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from driftguard.errors import DriftguardError, warn
from driftguard.features import logged, parallel, ready_made
from driftguard.features.blocks import content, reading
from driftguard.features.blocks.block import Chunk, FeatureBlock
from driftguard.features.blocks.registry import BLOCKS
from driftguard.features.card.measures import CardMeasures
from driftguard.features.cutting import Cut, Recipe
from driftguard.features.embedder import Embedder
from driftguard.features.fingerprint import SIGNATURE, Fingerprint
from driftguard.features.model_threads import model_threads
from driftguard.features.remarks import remarks
from driftguard.features.scores import Scores
from driftguard.features.settings import Settings
from driftguard.features.table import ScoreTable
from driftguard.features.tasks import Done, cut_in_order
from driftguard.images.finding import find_images
from driftguard.images.item import Item, Skipped, UnreadableImage
from driftguard.images.logged.record import Logged
from driftguard.images.sources.source import Counted
from driftguard.uen.devices import resolve_device
from driftguard.uen.inference import SignatureReader
from driftguard.uen.weights import Weights

# In views. A card needs many to be worth each call, and one chunk ready while it runs another.
CPU_CHUNK = 96
GPU_CHUNK = 4096
GPU_THREADS = 2
READY_MADE_CHUNK = 512
# Small buffers that live on pin the freed memory around them, so they are copied into large ones.
CHUNKS_PER_BUFFER = 64


def score(images: Any, settings: Settings | None = None, *, progress: bool = False) -> Scores:
    """Score images once, to build references from or to check any number of times."""
    if not isinstance(settings, Settings | None):
        raise DriftguardError(f"settings must be a Settings, not a {type(settings).__name__}.")
    scores = _scores_of(images, settings, progress)
    for remark in remarks(scores.table):
        warn(remark)
    return scores


def _scores_of(images: Any, settings: Settings | None, progress: bool) -> Scores:
    if isinstance(images, Scores):
        if settings is not None:
            expected = Scorer(ready_made.with_model_of(images.fingerprint, settings)).fingerprint
            if settings.content is None:  # embeddings may have been added since
                expected = replace(expected, content=images.fingerprint.content)
            expected.require_same(images.fingerprint)
        return images.without_pixels() if settings and not settings.keep_pixels else images
    first, items = _with_first(find_images(images))
    settings = settings or Settings()
    if first and first.scored:
        settings = ready_made.settings_like(first.scored, settings)
    return Scorer(settings).score(items, progress)


def _with_first(items: Iterable[Item]) -> tuple[Item | None, Iterable[Item]]:
    rest = iter(items)
    head = [*islice(rest, 1)]
    again = chain(head, rest)
    return next(iter(head), None), (
        Counted(lambda: again, len(items)) if isinstance(items, Sized) else again
    )


class _Scored(NamedTuple):
    table: ScoreTable
    skipped: dict[int, Skipped]  # by position in the chunk
    file_times: bool = False


class Scorer:
    def __init__(self, settings: Settings) -> None:
        weights = Weights.read(settings.weights)
        device = resolve_device(settings.device)
        self._settings = settings
        self._reader = _reader(weights, device, getattr(torch, settings.precision))
        embedder = None if settings.content is None else Embedder(settings.content, device)
        blocks = [*BLOCKS, reading.BLOCK, *([_content_block(embedder)] if embedder else [])]
        self._blocks = [block for block in blocks if block.measure]
        self._card = _card(device)
        self.fingerprint = Fingerprint(
            signature=SIGNATURE,
            weights=weights.origin,
            weights_sha256=weights.sha256,
            tiles=settings.tiles,
            ignore=tuple(settings.ignore),
            value_range=settings.value_range,
            content=embedder.name if embedder else None,
            precision=settings.precision,
            bands=settings.bands,
            content_revision=embedder.revision if embedder else None,
        )

    def score(self, images: Any, progress: bool) -> Scores:
        items = find_images(images)
        tables, seen, file_times = [], 0, False
        skipped: dict[int, Skipped] = {}
        total = len(items) if isinstance(items, Sized) else None
        with _progress_bar(total) if progress else nullcontext(lambda _: None) as show:
            for number, chunk in enumerate(self._chunks(items, total), 1):
                tables.append(chunk.table)
                if number % CHUNKS_PER_BUFFER == 0:
                    latest = slice(-CHUNKS_PER_BUFFER, None)
                    tables[latest] = [ScoreTable.concat(tables[latest]).compacted()]
                skipped |= {seen + position: image for position, image in chunk.skipped.items()}
                seen += len(chunk.table) + len(chunk.skipped)
                file_times |= chunk.file_times
                show(seen)
        return Scores(
            ScoreTable.concat(tables),
            self.fingerprint,
            tuple(skipped.values()),
            file_times,
            skipped_at=tuple(skipped),
            settings=self._settings,
        )

    def _chunks(self, items: Iterable[Item], total: int | None) -> Iterator[_Scored]:
        for ready, run in groupby(items, lambda item: item.scored is not None):
            if ready:
                yield from map(self._gather, parallel.batched(run, READY_MADE_CHUNK))
            else:
                yield from self._chunks_of_pixels(run, total)

    def _gather(self, items: list[Item]) -> _Scored:
        fit, skipped, file_times = [], {}, False
        for at, item in enumerate(items):
            assert item.scored
            try:
                if item.scored.row is None:
                    item.read()  # raises the reason for which it was skipped
                ready_made.require_fit(item.scored, self.fingerprint)
            except UnreadableImage as reason:
                skipped[at] = Skipped(item.name, str(reason))
            else:
                fit.append(item)
                file_times |= bool(item.scored.rows.header.get("file_times"))
        table = ready_made.gathered(fit, self.fingerprint, self._settings.keep_pixels)
        return _Scored(table, skipped, file_times)

    def _chunks_of_pixels(self, items: Iterable[Item], total: int | None) -> Iterator[_Scored]:
        on_cpu = self._reader.device.type == "cpu"
        size, count = (CPU_CHUNK, parallel.worker_count()) if on_cpu else (GPU_CHUNK, GPU_THREADS)
        tasks = cut_in_order(self._recipe(), items, total)
        with model_threads(count) as threads, closing(tasks):
            yield from parallel.map_ahead(
                threads, self._score_chunk, _in_chunks(tasks, size), count
            )

    def _recipe(self) -> Recipe:
        settings, on_card = self._settings, self._card.columns if self._card else ()
        return Recipe(
            settings.tiles,
            tuple(settings.ignore),
            settings.value_range,
            settings.max_pixels,
            settings.keep_pixels,
            cuts={block.column: block.cut for block in self._blocks if block.cut},
            measured=tuple(b for b in self._blocks if not (b.needs_model or b.column in on_card)),
            for_card=bool(on_card),
            bands=settings.bands,
        )

    def _score_chunk(self, tasks: list[Done]) -> _Scored:
        items = [item for task in tasks for item in task.items]
        cut = Cut.concat([task.cut for task in tasks])
        reasons, read = dict(cut.skipped), [at for at in range(len(items)) if at not in cut.skipped]
        table = self._table([items[at] for at in read], cut) if read else ScoreTable.empty()
        if any(items[at].logged for at in read):
            records = []
            for at in read:
                try:
                    records.append((items[at].logged or Logged)())
                except UnreadableImage as reason:
                    reasons[at] = str(reason)
            table = table.take(np.flatnonzero([at not in reasons for at in read]))
            table = table.with_arrays(logged.columns_of(records))
        return _Scored(table, {at: Skipped(items[at].name, reasons[at]) for at in sorted(reasons)})

    def _table(self, items: list[Item], cut: Cut) -> ScoreTable:
        views, chunk = cut.views, Chunk(cut.views, cut.cuts, self._reader)
        measured = cut.blocks | (self._card(views) if self._card else {})
        blocks = {
            block.column: measured[block.column]
            if block.column in measured
            else block.measure(chunk)
            for block in self._blocks
            if block.measure
        }
        plain = {
            **{name: [getattr(item, name) for item in items] for name in ("name", "time", "group")},
            **{name: getattr(views, name) for name in ("width", "height", "digest", "preview")},
            "nll": blocks["thumbnail"][:, 0],
        }
        close_ups = {int(np.argmax(views.digest == key)): c for key, c in cut.close_ups.items()}
        return ScoreTable.of(plain, blocks).with_close_ups(close_ups)


def _in_chunks(tasks: Iterable[Done], size: int) -> Iterator[list[Done]]:
    chunk, count = [], 0
    for task in tasks:
        chunk.append(task)
        count += len(task.items) + len(task.cut.views.tiles)
        if count >= size:
            yield chunk
            chunk, count = [], 0
    if chunk:
        yield chunk


@contextmanager
def _progress_bar(total: int | None) -> Iterator[Callable[[int], None]]:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Scoring", total=total)
        yield lambda done: bar.update(task, completed=done)


def _content_block(embedder: Embedder) -> FeatureBlock:
    column = content.BLOCK.column
    return replace(
        content.BLOCK, cut=embedder.prepare, measure=lambda chunk: embedder(chunk.cuts[column])
    )


@cache
def _card(device: torch.device) -> CardMeasures | None:
    return CardMeasures(device) if device.type == "cuda" else None


@lru_cache(maxsize=4)
def _reader(weights: Weights, device: torch.device, dtype: torch.dtype) -> SignatureReader:
    return SignatureReader(weights.network(), device, dtype)
