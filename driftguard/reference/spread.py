"""A few items from all along a stream whose length is unknown."""

from collections.abc import Iterable, Iterator

from driftguard.images.item import Item


def keeping_some(items: Iterable[Item], kept: list[Item], most: int) -> Iterator[Item]:
    """The same items. Of those with pixels, up to `most` are left in `kept`, evenly spread."""
    step = 1
    for number, item in enumerate(items):
        if number % step == 0 and not item.scored:
            kept.append(item)
        if len(kept) > most:
            kept[:], step = kept[::2], 2 * step
        yield item
