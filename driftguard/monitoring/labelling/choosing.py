"""Picking among a monitor's windows. Only one window's pixels are in memory at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from driftguard.errors import DriftguardError
from driftguard.features.settings import Settings
from driftguard.features.table import ScoreTable
from driftguard.impact.outputs import are_shares
from driftguard.monitoring.labelling.likeness import looks_of
from driftguard.monitoring.labelling.novelty import with_novelty
from driftguard.monitoring.labelling.picked import Box, Picked
from driftguard.monitoring.labelling.picking import Candidates, pick
from driftguard.monitoring.labelling.scores import with_labels
from driftguard.monitoring.labelling.stored import classes_of, images_by_row
from driftguard.monitoring.ledger.history import windows_numbered
from driftguard.monitoring.ledger.schema import ImageRow, WindowRow
from driftguard.monitoring.references.versions import Versions
from driftguard.reference.reference import Reference
from driftguard.storage.names import public_name


@dataclass(frozen=True)
class Choice:
    images: list[Picked]  # best first
    classes: list[str]  # of the model, as far as the windows show them
    n_images: int  # in the windows
    n_labelled: int


def choose(versions: Versions, numbers: Sequence[int], count: int) -> Choice:
    windows = [window for window in _windows(versions, numbers) if window.result["n_images"]]
    candidates, usual = [], {}
    classes: dict[str, None] = {}
    for window in windows:
        reference = _reference(versions, window)
        table, _, names = _read(versions, window)
        labelled = table.filled("label") if "label" in table else np.zeros(len(table), bool)
        candidates.append(Candidates.of(table, labelled))
        classes |= dict.fromkeys(names or _classes_in(table))
        if reference.info.id not in usual:
            usual[reference.info.id] = looks_of(reference.scores.table)
    if not candidates:
        raise DriftguardError("these windows have no image that could be read")

    places = pick(candidates, [*usual.values()], count)
    picked: dict[int, Picked] = {}
    start = 0
    for window, each in zip(windows, candidates, strict=True):
        if rows := [place - start for place in places if 0 <= place - start < len(each.facts)]:
            table, images, _ = _read(versions, window)
            settings = _reference(versions, window).settings
            picked |= {start + row: _picked(table, row, images[row], settings) for row in rows}
        start += len(each.facts)
    n_labelled = sum(int(each.facts["labelled"].sum()) for each in candidates)
    return Choice([picked[place] for place in places], [*classes], start, n_labelled)


def _windows(versions: Versions, numbers: Sequence[int]) -> list[WindowRow]:
    """Each segment's in their order, so that a burst that spans two stays together."""
    with versions.ledger.reading() as session:
        windows = windows_numbered(session, versions.monitor.name, numbers)
    return sorted(windows, key=lambda window: window.segment)


def _reference(versions: Versions, window: WindowRow) -> Reference:
    return versions.load(versions.get(window.segment, window.reference_version))


def _read(
    versions: Versions, window: WindowRow
) -> tuple[ScoreTable, dict[int, ImageRow], tuple[str, ...]]:
    if (scores := versions.folder.read_scores(window.number)) is None:
        file = public_name(versions.folder.scores(window.number))
        raise DriftguardError(f"{file} is gone or damaged; leave out window {window.number}")
    with versions.ledger.reading() as session:
        images = images_by_row(session, window, scores.names)
        classes = classes_of(session, window.classes_key)
    scores = replace(scores, table=with_novelty(scores, _reference(versions, window)))
    return with_labels(scores, images, classes).table, images, classes.names


def _classes_in(table: ScoreTable) -> list[str]:
    found = {*table.values("predicted")} if "predicted" in table else set()
    if "detections" in table:
        found |= {box["label"] for boxes in table.values("detections") for box in boxes or ()}
    return sorted(filter(None, found))


def _picked(table: ScoreTable, row: int, image: ImageRow, settings: Settings) -> Picked:
    one = table.take(np.array([row]))
    (cells,) = one.arrow.to_pylist()
    size, found = (cells["width"], cells["height"]), cells.get("detections")
    return Picked(
        id=public_name(cells.get("id") or image.name),
        name=image.name,
        window=image.window_number or 0,
        segment=image.segment,
        time=image.time,
        key=image.key,
        size=size,
        novelty=cells["novelty"],
        novelty_p_value=cells["novelty_p_value"],
        predicted=cells.get("predicted"),
        confidence=cells.get("confidence"),
        boxes=None if found is None else tuple(_box(each, size) for each in found),
        metadata={name: value for name, (value,) in one.metadata().items()},
        preview=cells["preview"],
        digest=cells["digest"],
        settings=settings,
    )


def _box(detection: dict[str, Any], size: tuple[int, int]) -> Box:
    corners = np.array(detection["box"])
    in_shares = are_shares(corners[None]).item()
    left, top, right, bottom = (corners / (1 if in_shares else size * 2)).clip(0, 1).tolist()
    return Box(left, top, right - left, bottom - top, detection["label"], detection["confidence"])
