"""`driftguard.read_table`."""

from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import Any

from driftguard.images.finding import find_images
from driftguard.images.item import Item
from driftguard.images.logged.roles import Names, Roles
from driftguard.images.sources.source import Counted


def read_table(
    table: Any,
    *,
    image: str | None = None,
    id: str | None = None,
    probabilities: Names = None,
    logits: Names = None,
    predicted: str | None = None,
    confidence: str | None = None,
    detections: str | None = None,
    label: str | None = None,
    embedding: Names = None,
    metadata: Names = None,
    classes: Any = None,
) -> Iterable[Item]:
    """A table's images with the columns that you name, to pass wherever images are accepted.

    table: A CSV or Parquet file, a glob of them, or a data frame.
    image: The column that holds or names the image, if it is not found without.
    probabilities, logits, embedding: One column of vectors, a list of columns, or "p_*".
    classes: The names of the model's classes, in the order of its outputs.
    """
    roles = Roles.of(
        {
            "image": image,
            "id": id,
            "probabilities": probabilities,
            "logits": logits,
            "predicted": predicted,
            "confidence": confidence,
            "detections": detections,
            "label": label,
            "embedding": embedding,
            "metadata": metadata,
            "classes": classes,
        }
    )

    def rows() -> Iterator[Item]:
        return iter(find_images(table, roles=roles))

    found = find_images(table, roles=roles)
    return Counted(rows, len(found)) if isinstance(found, Sized) else _Uncounted(rows)


@dataclass(frozen=True)
class _Uncounted:
    """Unlike a generator, it can be read twice."""

    items: Callable[[], Iterator[Item]]

    def __iter__(self) -> Iterator[Item]:
        return self.items()
