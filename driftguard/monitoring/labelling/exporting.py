"""Writing picked images to a folder, with a table to fill in and forms for labelling tools."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from driftguard.errors import DriftguardError, warn
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.labelling import fiftyone, label_studio
from driftguard.monitoring.labelling.choosing import Choice
from driftguard.monitoring.labelling.ids import KEY_COLUMN, as_text, image_key
from driftguard.monitoring.labelling.originals import originals
from driftguard.monitoring.labelling.picked import Picked
from driftguard.storage.files import write_atomically
from driftguard.storage.names import public_name
from driftguard.storage.places import Place

IMAGES, TABLE = "images", "labels.csv"
TASKS, LABELLING_CONFIG, DATASET = "label-studio.json", "label-studio.xml", "fiftyone.json"


def require_room(folder: str) -> None:
    place = Place.at(folder)
    if (details := place.details()) and details["type"] != "directory":
        raise DriftguardError(f"{place.name} is a file; give --out a folder")
    for name in (TABLE, IMAGES, TASKS, LABELLING_CONFIG, DATASET):
        if (place / name).details():
            raise DriftguardError(
                f"{(place / name).name} already exists, and was left as it is; "
                "give --out another folder"
            )


def keeps_pixels(monitor: Monitor, image: Picked) -> bool:
    return monitor.keep_pixels and image.settings.keep_pixels


def export(monitor: Monitor, choice: Choice, folder: str) -> list[Picked]:
    """Gives the images, each with its file if it has one."""
    require_room(folder)
    images, place = [*choice.images], Place.at(folder)

    def write(name: str, content: bytes) -> None:
        write_atomically(f"{folder.removesuffix('/')}/{name}", content)

    def file_name(at: int, suffix: str) -> str:
        return f"{IMAGES}/{at + 1:0{len(str(len(images)))}}-{_stem(images[at])}.{suffix}"

    allowed = [at for at, image in enumerate(images) if keeps_pixels(monitor, image)]
    for among, content, suffix in _originals(monitor, [images[at] for at in allowed]):
        write(file := file_name(at := allowed[among], suffix), content)
        images[at] = replace(images[at], file=file, picture="original")
    for at in allowed:
        if not images[at].file and (preview := images[at].preview):
            write(file := file_name(at, "preview.jpg"), preview)
            images[at] = replace(images[at], file=file, picture="preview")

    if shown := [image for image in images if image.file]:
        prefix = f"{place.name}/" if place.remote else label_studio.LOCAL_FILES
        name = f"{monitor.name}-{place.name.rpartition('/')[2]}"
        write(TASKS, json.dumps(label_studio.tasks(shown, prefix), indent=2).encode())
        write(LABELLING_CONFIG, label_studio.labelling_config(shown, choice.classes).encode())
        write(DATASET, json.dumps(fiftyone.dataset(name, shown, choice.classes), indent=2).encode())
    write(TABLE, _table(images))
    return images


def _originals(monitor: Monitor, images: Sequence[Picked]) -> Iterator[tuple[int, bytes, str]]:
    try:
        yield from originals(monitor, images) if images else ()
    except DriftguardError as error:
        warn(f"The source could not be read for the original images: {error}")


def _stem(image: Picked) -> str:
    """Safe on any file system, and in a URL."""
    last = re.sub(r"\.[A-Za-z]\w{1,3}$", "", re.split(r"[/\\]", image.id)[-1])
    return re.sub(r"[^A-Za-z0-9_]+", "-", last)[-60:].strip("-") or "image"


def _table(images: Sequence[Picked]) -> bytes:
    rows = [
        {
            "id": image.id,
            "label": "",
            "file": image.file,
            "picture": image.picture,
            "predicted": image.predicted,
            "confidence": image.confidence and round(image.confidence, 4),
            "boxes": None if image.boxes is None else len(image.boxes),
            "novelty": round(image.novelty, 3),
            "novelty_p_value": round(image.novelty_p_value, 5),
            "window": image.window,
            "segment": image.segment or None,
            "time": image.time.isoformat(timespec="seconds"),
            "name": image.name,
            KEY_COLUMN: image_key(image.window, image.key),
            **{f"metadata.{name}": value for name, value in image.metadata.items()},
        }
        for image in images
    ]
    columns = dict.fromkeys(name for row in rows for name in row)
    filled = [name for name in columns if any(row.get(name) is not None for row in rows)]
    writer = csv.writer(file := io.StringIO())
    lines: list[Sequence[object]] = [filled, *([row.get(name) for name in filled] for row in rows)]
    for cells in lines:
        writer.writerow(as_text(public_name(c)) if isinstance(c, str) else c for c in cells)
    text = file.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # or Excel misreads it
