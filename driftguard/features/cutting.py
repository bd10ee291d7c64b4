"""From files or pixels to views and measures: the part of scoring that needs no torch."""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

from numpy.typing import NDArray

from driftguard.features.blocks.block import Chunk, FeatureBlock
from driftguard.features.close_ups import CloseUp, is_sampled
from driftguard.features.view_stack import ViewStack, joined
from driftguard.features.views import Area, Views, cut_views, without_areas
from driftguard.images.decoding import caps
from driftguard.images.decoding.bands import Bands
from driftguard.images.decoding.decode import decode
from driftguard.images.decoding.formats import PillowSetup
from driftguard.images.decoding.reading import reading_of
from driftguard.images.item import Content, UnreadableImage

# An image, the way to read it, or the reason for which it could not be read.
Input = Content | Callable[[], Content] | str


@dataclass(frozen=True)
class Recipe:
    """What `Settings` and the blocks ask of cutting. It travels to a worker with every task."""

    tiles: int
    ignore: tuple[Area, ...]
    value_range: tuple[float, float]
    max_pixels: int
    keep_pixels: bool
    cuts: dict[str, Callable[[Any], Any]]  # by block's column
    measured: tuple[FeatureBlock, ...]  # the other blocks are left to the scoring process
    for_card: bool  # which measures the views, and so needs them all
    bands: Bands | None = None
    pillow: PillowSetup = field(default_factory=PillowSetup.current)


@dataclass(frozen=True)
class Cut:
    """What is left of some images once their pixels are let go. Rows leave out the skipped."""

    views: ViewStack
    skipped: dict[int, str] = field(default_factory=dict)  # by position
    blocks: dict[str, NDArray[Any]] = field(default_factory=dict)
    cuts: dict[str, list[Any]] = field(default_factory=dict)  # for the blocks yet to be measured
    close_ups: dict[int, CloseUp] = field(default_factory=dict)  # by digest
    seconds: float = 0  # of a processor

    @classmethod
    def refused(cls, reason: str) -> "Cut":
        return cls(ViewStack.of([]), {0: reason})

    @classmethod
    def concat(cls, parts: Sequence["Cut"]) -> "Cut":
        if len(parts) == 1:
            return parts[0]
        skipped, seen = dict[int, str](), 0
        for part in parts:
            skipped |= {seen + at: reason for at, reason in part.skipped.items()}
            seen += len(part.views) + len(part.skipped)
        filled = [part for part in parts if len(part.views)] or parts[:1]
        return cls(
            ViewStack.concat([part.views for part in filled]),
            skipped,
            {name: joined([part.blocks[name] for part in filled]) for name in filled[0].blocks},
            {name: joined([part.cuts[name] for part in filled]) for name in filled[0].cuts},
            {digest: each for part in parts[::-1] for digest, each in part.close_ups.items()},
            sum(part.seconds for part in parts),
        )


def cut(recipe: Recipe, inputs: Iterable[Input]) -> Cut:
    start = time.thread_time()
    views: list[Views] = []
    cuts: dict[str, list[Any]] = {column: [] for column in recipe.cuts}
    skipped, close_ups = {}, {}
    lean = recipe.for_card and not recipe.measured
    for at, content in enumerate(map(read, inputs)):
        if isinstance(content, str):
            skipped[at] = content
            continue
        try:
            with caps.timed():
                image = decode(
                    content,
                    value_range=recipe.value_range,
                    max_pixels=recipe.max_pixels,
                    bands=recipe.bands,
                )
        except UnreadableImage as reason:
            skipped[at] = str(reason)
            continue
        image = without_areas(image, recipe.ignore)
        keep_pixels = recipe.keep_pixels and not reading_of(image).is_private
        views.append(cut_views(image, recipe.tiles, recipe.ignore, keep_pixels, lean=lean))
        digest = views[-1].digest
        if keep_pixels and is_sampled(digest) and digest not in close_ups:
            close_ups[digest] = CloseUp.of(image)
        for column, cut_for_block in recipe.cuts.items():
            cuts[column].append(cut_for_block(image))
    measured = _measured(recipe, Cut(ViewStack.of(views), skipped, {}, cuts, close_ups))
    return replace(measured, seconds=time.thread_time() - start)


def cut_in_worker(recipe: Recipe, inputs: Sequence[Input], downloads: int = 0) -> Cut:
    """`downloads` of the inputs are read at once."""
    recipe.pillow.adopt()
    caps.impose(recipe.max_pixels)
    if not downloads:
        return cut(recipe, inputs)
    with ThreadPoolExecutor(downloads) as threads:
        return cut(recipe, threads.map(read, inputs))


def read(given: Input) -> Content | str:
    try:
        return given() if callable(given) else given
    except UnreadableImage as reason:
        return str(reason)


def _measured(recipe: Recipe, images: Cut) -> Cut:
    if not len(images.views):
        return images
    chunk = Chunk(images.views, images.cuts)
    blocks = {block.column: block.measure(chunk) for block in recipe.measured if block.measure}
    return replace(
        images,
        views=images.views if recipe.for_card else images.views.for_the_network(),
        blocks=blocks,
        cuts={column: each for column, each in images.cuts.items() if column not in blocks},
    )
