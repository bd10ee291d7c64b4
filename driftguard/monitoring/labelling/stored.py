"""Predictions and labels in the ledger, and the counts that each window keeps of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import delete, func, select, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from driftguard.images.sources.source import key_of
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.labelling.classes import ModelClasses
from driftguard.monitoring.labelling.ids import endings, plain_path
from driftguard.monitoring.ledger.database import VALUES_PER_QUERY
from driftguard.monitoring.ledger.queries import lock_labels
from driftguard.monitoring.ledger.schema import ClassesRow, ImageRow, WaitingLabelRow, WindowRow

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")


def batches(items: Iterable[T], size: int = VALUES_PER_QUERY) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def record_window(
    session: Session,
    monitor: Monitor,
    window: WindowRow,
    images: Sequence[int | None],
    per_image: pd.DataFrame,
    classes: list[str],
) -> None:
    """Note what was logged with a window that is being judged. `images`: the ledger's numbers."""
    lock_labels(session, monitor.name)
    logged = per_image.reindex(columns=["id", "predicted", "label"]).astype(object)
    cells = logged.where(logged.notna(), None).itertuples(index=False, name=None)
    rows = [
        {"id": image, "score_row": row, "logged_id": id_, "predicted": predicted, "label": label}
        for row, (image, (id_, predicted, label)) in enumerate(zip(images, cells, strict=True))
    ]
    if rows:
        session.execute(update(ImageRow), rows)
    if classes:
        window.classes_key = key_of(*classes)
        insert = _insert(session, ClassesRow).values(key=window.classes_key, names=classes)
        session.execute(insert.on_conflict_do_nothing())
    claim_waiting_labels(session, monitor, window)


def classes_of(session: Session, key: bytes | None) -> ModelClasses:
    return ModelClasses(session.get_one(ClassesRow, key).names if key else ())


def set_labels(session: Session, labels: Mapping[int, str]) -> None:
    """By the ledger's number for each image. The windows then need `count_labels`."""
    by_label = defaultdict(list)
    for image, label in labels.items():
        by_label[label].append(image)
    for label, images in by_label.items():
        for batch in batches(images):
            change = update(ImageRow).where(ImageRow.id.in_(batch)).values(label=label)
            session.connection().execute(change)


def count_labels(session: Session, monitor: str, windows: Iterable[int]) -> None:
    session.flush()
    counts = select(
        func.count(),
        func.count(ImageRow.label),
        func.count().filter(ImageRow.label == ImageRow.predicted),
    ).where(ImageRow.monitor == monitor, ImageRow.predicted.is_not(None))
    for number in windows:
        predicted, labelled, correct = session.execute(
            counts.where(ImageRow.window_number == number)
        ).one()
        window = update(WindowRow).filter_by(monitor=monitor, number=number)
        session.execute(
            window.values(n_predicted=predicted, n_labelled=labelled, n_correct=correct)
        )


def keep_waiting(
    session: Session, monitor: str, labels: Mapping[bytes, str], now: datetime
) -> None:
    insert = _insert(session, WaitingLabelRow)
    latest = {"label": insert.excluded.label, "received": insert.excluded.received}
    session.connection().execute(
        insert.on_conflict_do_update(index_elements=["monitor", "key"], set_=latest),
        [
            {"monitor": monitor, "key": key, "label": label, "received": now}
            for key, label in labels.items()
        ],
    )


def has_waiting_labels(session: Session, monitor: str) -> bool:
    return bool(session.scalar(select(WaitingLabelRow.key).filter_by(monitor=monitor).limit(1)))


def take_waiting(session: Session, monitor: str, keys: Collection[bytes]) -> dict[bytes, str]:
    """Deletes them, and gives their labels, oldest first."""
    taken = []
    for batch in batches(keys):
        these = WaitingLabelRow.monitor == monitor, WaitingLabelRow.key.in_(batch)
        found = select(WaitingLabelRow.received, WaitingLabelRow.key, WaitingLabelRow.label)
        if rows := session.execute(found.where(*these)).all():
            session.connection().execute(delete(WaitingLabelRow).where(*these))
            taken += [(row.received, row.key, row.label) for row in rows]
    return {key: label for _, key, label in sorted(taken)}


def claim_waiting_labels(session: Session, monitor: Monitor, window: WindowRow) -> None:
    """Give the window's images the labels that came before them, and count."""
    if has_waiting_labels(session, monitor.name):
        query = select(ImageRow.id, ImageRow.logged_id, ImageRow.name).filter_by(
            monitor=monitor.name, window_number=window.number, problem=None
        )
        images = defaultdict(list)
        for image, logged_id, name in session.execute(query):
            # Not by a file's name alone: a namesake in another folder may be yet to come.
            for known_as in [logged_id] if logged_id else endings(name, plain_path(monitor.source)):
                images[key_of(known_as)].append(image)
        classes = classes_of(session, window.classes_key)
        labels = {
            image: meant
            for key, label in take_waiting(session, monitor.name, images).items()
            if (meant := classes.meant_by(label))
            for image in images[key]
        }
        set_labels(session, labels)
    count_labels(session, monitor.name, [window.number])


def images_by_row(session: Session, window: WindowRow, names: Sequence[str]) -> dict[int, ImageRow]:
    """The ledger's image for each row of a window's scores, which have these names."""
    query = select(ImageRow).filter_by(monitor=window.monitor, window_number=window.number)
    images = session.scalars(query.order_by(ImageRow.time, ImageRow.id)).all()
    if noted := {image.score_row: image for image in images if image.score_row is not None}:
        return noted
    by_name = defaultdict(list)  # before format 3, only the order says which row is whose
    for image in reversed(images):
        if image.chunk_row is not None:
            by_name[image.name].append(image)
    return {row: by_name[name].pop() for row, name in enumerate(names) if by_name[name]}


def _insert(session: Session, table: type) -> postgresql.Insert | sqlite.Insert:
    is_sqlite = session.get_bind().dialect.name == "sqlite"
    return sqlite.insert(table) if is_sqlite else postgresql.insert(table)
