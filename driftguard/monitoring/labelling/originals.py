"""Reading judged images from their source again."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from numpy.lib.format import MAGIC_PREFIX
from PIL import Image

from driftguard.features.settings import decoded
from driftguard.features.views import cut_views, without_areas
from driftguard.images.decoding.dicom import is_dicom
from driftguard.images.decoding.formats import UnusualTiff, open_image
from driftguard.images.item import Content, UnreadableImage
from driftguard.images.sources.kinds import source_at
from driftguard.images.sources.parts import Parted
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.labelling.picked import Picked
from driftguard.monitoring.sources.arrivals import Arrival, Feed

_SUFFIXES = {"JPEG": "jpg", "MPO": "jpg", "JPEG2000": "jp2", "HEIF": "heic"}


def originals(monitor: Monitor, images: Sequence[Picked]) -> Iterator[tuple[int, bytes, str]]:
    """Of those that are still there and the same: the place among `images`, content and suffix."""
    if isinstance(source_at(monitor.source), Parted):  # scores alone, and slow to list
        return
    feed = Feed(monitor, datetime.now(UTC))
    arrivals, places = _find(feed, monitor, images)
    left = set(range(len(images)))
    for readable in feed.open(arrivals):
        try:
            content = readable.item.read()
            for place in [place for place in places[readable.arrival.key] if place in left]:
                if picture := _if_the_same(content, images[place]):
                    left.remove(place)
                    yield place, *_as_a_file(content, picture)
        except UnreadableImage:
            continue


def _find(
    feed: Feed, monitor: Monitor, images: Sequence[Picked]
) -> tuple[list[Arrival], dict[bytes, list[int]]]:
    """By key, or else by name: a file that was copied back has another key."""
    keys, names = {image.key for image in images}, {image.name for image in images}
    times = [image.time for image in images]
    listed = feed.arrivals(min(times) - monitor.lateness, max(times) + monitor.lateness)
    found = {each.key: each for each in listed if each.key in keys or each.name in names}
    by_name = {arrival.name: key for key, arrival in found.items()}
    places = defaultdict(list)
    for place, image in enumerate(images):
        if key := image.key if image.key in found else by_name.get(image.name):
            places[key].append(place)
    return [found[key] for key in places], places


def _if_the_same(content: Content, image: Picked) -> Image.Image | None:
    settings = image.settings
    picture = decoded(content, settings)
    views = cut_views(without_areas(picture, settings.ignore), 1, settings.ignore, preview=False)
    return picture if (views.digest, picture.size) == (image.digest, image.size) else None


def _as_a_file(content: Content, picture: Image.Image) -> tuple[bytes, str]:
    # A DICOM file's header names the patient, and no labelling tool opens an array.
    if not isinstance(content, bytes) or is_dicom(content) or content.startswith(MAGIC_PREFIX):
        picture.save(file := io.BytesIO(), "PNG")
        return file.getvalue(), "png"
    try:
        kind = open_image(content).format or "img"
    except UnusualTiff:
        kind = "TIFF"
    return content, _SUFFIXES.get(kind, kind.lower())
