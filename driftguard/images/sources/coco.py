"""A COCO file as the list of its images."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from driftguard.images.sources.columns import Columns, Named
from driftguard.images.sources.rows import Row
from driftguard.storage.places import Place

_PATH = "path"
_PATH_FIELDS = ("file_name", "coco_url", "url")


def rows(images: Sequence[Mapping[str, Any]], table: str, named: Named) -> Iterator[Row]:
    """Without times: tools write the moment of the export, or 0, as `date_captured`."""
    if not images:
        return
    headers = [*dict.fromkeys([_PATH, *(field for image in images for field in image)])]
    columns = Columns.among(headers, table, named)
    columns = replace(columns, date=None, time=None, annotates="shapes")
    for index, image in enumerate(images):
        path = next(filter(None, map(image.get, _PATH_FIELDS)), image.get(_PATH))
        yield Row(f"{table}, image {index}", {**image, _PATH: path}, columns)


def folders(place: Place) -> tuple[Place, ...]:
    """Where its images may be, if not beside it: annotations/instances_val.json has ../val/."""
    stem = place.name.rpartition("/")[2].partition(".")[0]
    split, own, above = stem.rpartition("_")[2], place.parent, place.parent.parent
    beside = [own / name for name in ("images", "data", split)]
    return (*beside, *(above / name for name in (split, f"images/{split}", "images")), above)


def unless_a_shape(entry: dict[str, Any]) -> dict[str, Any] | None:
    """For the parser. The annotations are nearly all of the file, and are not kept."""
    is_shape = "image_id" in entry and "category_id" in entry and "file_name" not in entry
    return None if is_shape else entry
