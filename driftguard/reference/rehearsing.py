"""Keeping some of a new reference's images within reach, to rehearse faults on."""

from collections.abc import Iterable, Sized
from functools import partial
from typing import Any

from PIL import Image

from driftguard.diagnosis.camera.rehearsal import Prop, rehearse
from driftguard.diagnosis.faults import resaved
from driftguard.diagnosis.traits import Floats
from driftguard.features.scores import Scores
from driftguard.features.settings import Settings, decoded
from driftguard.features.views import cut_views, without_areas
from driftguard.images.finding import find_images
from driftguard.images.item import Item, UnreadableImage
from driftguard.images.sources.source import Counted
from driftguard.reference.spread import keeping_some
from driftguard.stats.sample import Sample
from driftguard.storage.errors import StorageUnavailable

# A stream's items may hold whole frames, which nothing else would keep in memory.
MOST_KEPT, MOST_KEPT_OF_A_STREAM = 128, 40


class Cast:
    """Evenly spread items of a source that may be read only once, and whose length is unknown."""

    def __init__(self) -> None:
        self._items: list[Item] = []

    def __len__(self) -> int:
        return len(self._items)

    def chosen_from(self, images: Any) -> Scores | Iterable[Item]:
        """The same images, to be scored."""
        if isinstance(images, Scores):
            return images
        items = find_images(images)
        most = MOST_KEPT if isinstance(items, Sized) else MOST_KEPT_OF_A_STREAM
        passing = partial(keeping_some, items, self._items, most)
        return Counted(passing, len(items)) if isinstance(items, Sized) else passing()

    def rehearsed(self, scores: Scores, settings: Settings) -> Floats | None:
        sample, rows = Sample.of(scores), {name: row for row, name in enumerate(scores.names)}
        props = {
            row: partial(_prop, item, sample.digests[row], settings)
            for item in self._items
            if (row := rows.get(item.name)) is not None
        }
        return rehearse(sample.blocks, props)


def _prop(item: Item, digest: int, settings: Settings) -> Prop | None:
    """None if the image cannot be read again, or is no longer the one that was scored."""
    try:
        image = decoded(item.read(), settings)
    except (UnreadableImage, StorageUnavailable):
        return None
    if cut_views(without_areas(image, settings.ignore), 1, (), preview=False).digest != digest:
        return None
    tables = getattr(image, "quantization", None)

    def finish(changed: Image.Image) -> Image.Image:
        return without_areas(resaved(changed, tables), settings.ignore)

    return Prop(image.convert("RGB"), finish)
