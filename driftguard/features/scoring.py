"""From images to scores: streamed, in parallel, in bounded memory."""

from collections.abc import Iterable, Iterator, Sized
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from driftguard.errors import DriftguardError
from driftguard.features import logged, parallel, ready_made
from driftguard.features.blocks import content
from driftguard.features.blocks.block import Chunk, FeatureBlock
from driftguard.features.blocks.registry import BLOCKS
from driftguard.features.close_ups import CloseUp, is_sampled
from driftguard.features.embedder import Embedder
from driftguard.features.fingerprint import SIGNATURE, Fingerprint
from driftguard.features.scores import Scores
from driftguard.features.settings import Settings
from driftguard.features.table import ScoreTable
from driftguard.features.views import Views, cut_views, without_areas
from driftguard.images.decoding.decode import decode
from driftguard.images.finding import find_images
from driftguard.images.item import Item, Skipped, UnreadableImage
from driftguard.images.logged.record import Logged
from driftguard.images.sources.source import Counted
from driftguard.uen.devices import resolve_device
from driftguard.uen.inference import SignatureReader
from driftguard.uen.weights import Weights

IMAGES_PER_TASK = 8
CPU_CHUNK = 64
GPU_CHUNK = 512
# Small buffers that live on pin the freed memory around them, so they are copied into large ones.
CHUNKS_PER_BUFFER = 32


def score(images: Any, settings: Settings | None = None, *, progress: bool = False) -> Scores:
    """Score images once, to build references from or to check any number of times."""
    if not isinstance(settings, Settings | None):
        raise DriftguardError(f"settings must be a Settings, not a {type(settings).__name__}.")
    if isinstance(images, Scores):
        if settings is not None:
            expected = Scorer(settings).fingerprint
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


class _Cut(NamedTuple):
    """What is left of an image once its pixels are let go."""

    labels: dict[str, Any]
    views: Views
    for_blocks: dict[str, Any]
    logged: Logged
    close_up: CloseUp | None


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
        self._blocks = [*BLOCKS, *([_content_block(embedder)] if embedder else [])]
        self.fingerprint = Fingerprint(
            signature=SIGNATURE,
            weights=weights.origin,
            weights_sha256=weights.sha256,
            tiles=settings.tiles,
            ignore=tuple(settings.ignore),
            value_range=settings.value_range,
            content=embedder.name if embedder else None,
            precision=settings.precision,
        )

    def score(self, images: Any, progress: bool) -> Scores:
        items = find_images(images)
        tables, seen, file_times = [], 0, False
        skipped: dict[int, Skipped] = {}
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        bar = Progress(*columns, console=Console(stderr=True), transient=True, disable=not progress)
        task = bar.add_task("Scoring", total=len(items) if isinstance(items, Sized) else None)
        with bar:
            for number, chunk in enumerate(self._chunks(items), 1):
                tables.append(chunk.table)
                if number % CHUNKS_PER_BUFFER == 0:
                    latest = slice(-CHUNKS_PER_BUFFER, None)
                    tables[latest] = [ScoreTable.concat(tables[latest]).compacted()]
                skipped |= {seen + position: image for position, image in chunk.skipped.items()}
                seen += len(chunk.table) + len(chunk.skipped)
                file_times |= chunk.file_times
                bar.update(task, completed=seen)
        return Scores(
            ScoreTable.concat(tables),
            self.fingerprint,
            tuple(skipped.values()),
            file_times,
            skipped_at=tuple(skipped),
            settings=self._settings,
        )

    def _chunks(self, items: Iterable[Item]) -> Iterator[_Scored]:
        for ready, run in groupby(items, lambda item: item.scored is not None):
            if ready:
                yield from map(self._gather, parallel.batched(run, GPU_CHUNK))
            else:
                yield from self._chunks_of_pixels(run)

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

    def _chunks_of_pixels(self, items: Iterable[Item]) -> Iterator[_Scored]:
        """Decoding and the network share one pool, so no core waits while there is either to do."""
        size = CPU_CHUNK if self._reader.device.type == "cpu" else GPU_CHUNK
        count = parallel.worker_count()
        cut_one = partial(self._cut, sampled=set())
        with parallel.workers() as pool:
            tasks = parallel.batched(parallel.downloaded_ahead(items), IMAGES_PER_TASK)
            cut = parallel.map_ahead(pool, lambda task: [*map(cut_one, task)], tasks, count + 1)
            chunks = parallel.batched(chain.from_iterable(cut), size)
            yield from parallel.map_ahead(pool, self._score_chunk, chunks, count)

    def _cut(self, item: Item, sampled: set[int]) -> _Cut | Skipped:
        settings = self._settings
        try:
            image = decode(
                item.read(), value_range=settings.value_range, max_pixels=settings.max_pixels
            )
            record = item.logged() if item.logged else Logged()
        except UnreadableImage as reason:
            return Skipped(item.name, str(reason))
        image = without_areas(image, settings.ignore)
        views = cut_views(image, settings.tiles, settings.ignore, settings.keep_pixels)
        close_up = None
        if settings.keep_pixels and is_sampled(views.digest) and views.digest not in sampled:
            sampled.add(views.digest)  # a frozen camera repeats it
            close_up = CloseUp.of(image)
        return _Cut(
            {"name": item.name, "time": item.time, "group": item.group},
            views,
            {block.column: block.cut(image) for block in self._blocks if block.cut},
            record,
            close_up,
        )

    def _score_chunk(self, images: list[_Cut | Skipped]) -> _Scored:
        skipped = {at: image for at, image in enumerate(images) if isinstance(image, Skipped)}
        read = [image for image in images if isinstance(image, _Cut)]
        if not read:
            return _Scored(ScoreTable.of([], {}), skipped)
        cuts = {name: [image.for_blocks[name] for image in read] for name in read[0].for_blocks}
        chunk = Chunk([image.views for image in read], cuts, self._reader)
        blocks = {block.column: block.measure(chunk) for block in self._blocks if block.measure}
        rows = [
            image.labels | image.views._asdict() | {"nll": nll}
            for image, nll in zip(read, blocks["thumbnail"][:, 0].tolist(), strict=True)
        ]
        beside = logged.columns_of([image.logged for image in read])
        close_ups = {row: image.close_up for row, image in enumerate(read) if image.close_up}
        table = ScoreTable.of(rows, blocks).with_arrays(beside).with_close_ups(close_ups)
        return _Scored(table, skipped)


def _content_block(embedder: Embedder) -> FeatureBlock:
    column = content.BLOCK.column
    return replace(
        content.BLOCK, cut=embedder.prepare, measure=lambda chunk: embedder(chunk.cuts[column])
    )


@lru_cache(maxsize=4)
def _reader(weights: Weights, device: torch.device, dtype: torch.dtype) -> SignatureReader:
    return SignatureReader(weights.network(), device, dtype)
