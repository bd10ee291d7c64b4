"""Scoring in pieces that any task runner can carry to any process."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from driftguard.images.item import Item
from driftguard.monitoring.references.copies import load_reference
from driftguard.monitoring.sources.arrivals import Readable

if TYPE_CHECKING:
    from driftguard.features.scores import Scores

IMAGES_PER_SHARD = 256
IMAGES_PER_ROUND = 32 * IMAGES_PER_SHARD
BYTES_PER_ROUND = 128 * 2**20  # of images that a table holds


@dataclass(frozen=True)
class Shard:
    reference: str = field(repr=False)  # a file that never changes, so workers may cache it
    device: str
    items: tuple[Item, ...] = field(repr=False)
    isolated: bool = False  # decode in child processes, however few the images


# Gives each shard's `score_shard`, in order. Each is committed as soon as it is given.
ScoreShards = Callable[[Sequence[Shard]], Iterable["Scores"]]


def score_shard(shard: Shard) -> Scores:
    from driftguard.features.isolation import isolated
    from driftguard.reference.originals import Originals

    reference, originals = load_reference(shard.reference, shard.device), Originals()
    with isolated() if shard.isolated else nullcontext():
        scores = reference.score(originals.watching(shard.items))
    return reference.pairing.with_suspects(scores, originals)


def score_in_process(shards: Sequence[Shard]) -> Iterable[Scores]:
    return map(score_shard, shards)


def in_isolation(score_shards: ScoreShards, shards: Sequence[Shard]) -> Iterable[Scores]:
    return score_shards([replace(shard, isolated=True) for shard in shards])


def in_rounds(images: Iterable[Readable]) -> Iterator[list[list[Readable]]]:
    """Rounds of bounded memory, each a list of shards' images, each shard of one segment."""
    by_segment: dict[str, list[Readable]] = defaultdict(list)
    count = held = 0
    for image in images:
        by_segment[image.arrival.segment].append(image)
        count, held = count + 1, held + image.held_bytes
        if count == IMAGES_PER_ROUND or held >= BYTES_PER_ROUND:
            yield _cut(by_segment.values())
            by_segment.clear()
            count = held = 0
    if count:
        yield _cut(by_segment.values())


def _cut(segments: Iterable[list[Readable]]) -> list[list[Readable]]:
    return [
        images[start : start + IMAGES_PER_SHARD]
        for images in segments
        for start in range(0, len(images), IMAGES_PER_SHARD)
    ]
