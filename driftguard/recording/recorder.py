"""`driftguard.Recorder`."""

import uuid
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from driftguard.errors import DriftguardError
from driftguard.features.settings import Settings
from driftguard.images.logged.predictions import Classes
from driftguard.images.sources.files import list_image_files
from driftguard.images.sources.spool_layout import is_marked
from driftguard.recording.backlog import Tally
from driftguard.recording.options import Options, RecipeSource, absolute
from driftguard.recording.session import STORE_SECONDS, Session, session_of, started
from driftguard.storage.errors import StorageUnavailable
from driftguard.storage.names import public_name
from driftguard.storage.places import Place

if TYPE_CHECKING:
    from driftguard.reference.reference import Reference

START_SECONDS = 30.0
MARK_SECONDS = 2.0  # after that, for a store that is slow or down


class Recorder:
    """Scores the images of a service in the background, into a spool that a monitor can watch.

    Making one takes a few seconds, until it is ready to score. Threads and forked or spawned
    processes may share it.

    spool: A folder or URL. Any number of Recorders may write to one.
    reference: A Reference or its location, for the settings to score with. Without one, give
        `settings` or take the defaults.
    classes: The names of the model's classes, in the order of its outputs.
    sample: The share of images to record, chosen at random.
    keep_pixels: False keeps previews out of the spool, as does a reference that keeps none.
    retention: Delete parts that are older than this, whether or not a monitor has taken them.
    device: Where to score; by default, on the CPU.
    queue_images, queue_bytes: Beyond these, images are dropped and counted.
    """

    def __init__(
        self,
        spool: str | Path,
        reference: "Reference | str | Path | None" = None,
        *,
        settings: Settings | None = None,
        classes: Any = None,
        sample: float = 1.0,
        keep_pixels: bool = True,
        retention: timedelta | None = None,
        device: str | None = None,
        queue_images: int = 4096,
        queue_bytes: int = 2**30,
    ) -> None:
        spool = absolute(spool, "spool")
        self._options = Options(
            spool, Classes.of(classes), sample, retention, queue_images, queue_bytes
        )
        self._source = RecipeSource(reference, settings, device, keep_pixels)
        self._token = uuid.uuid4().hex
        _require_no_images(spool)
        session = self._session
        session.feeder.tried.wait(START_SECONDS)
        session.writer.tried.wait(MARK_SECONDS)
        if session.feeder.misconfigured:
            session.close()
            raise DriftguardError(str(session.feeder.error))

    def log(
        self,
        image: Any,
        *,
        id: Any = None,
        metadata: Any = None,
        probabilities: Any = None,
        logits: Any = None,
        predicted: Any = None,
        confidence: Any = None,
        detections: Any = None,
        label: Any = None,
        embedding: Any = None,
        segment: str | None = None,
        group: Any = None,
        time: datetime | None = None,
    ) -> None:
        """Copy an image and what is known of it, and return. It neither waits nor raises.

        image: A file's bytes, a PIL image, an array, a tensor, or a path that is read later.
        segment: The camera or site, for a monitor with a reference for each.
        group: For images that are not independent, such as frames of one clip.
        time: When it was taken; by default, now.
        """
        said = {
            "id": id,
            "segment": segment,
            "group": group,
            "time": time,
            "metadata": metadata,
            "probabilities": probabilities,
            "logits": logits,
            "predicted": predicted,
            "confidence": confidence,
            "detections": detections,
            "label": label,
            "embedding": embedding,
        }
        with suppress(Exception):  # even a lack of memory or of threads must not fail a request
            self._session.log(image, said)

    def flush(self, timeout: float = STORE_SECONDS) -> bool:
        """Wait until all that was logged is in the spool. False if it gave up waiting.

        timeout: Seconds for which the store may be down. It goes on trying after that.
        """
        session = started(self._token)
        return session is None or session.flush(timeout)

    def close(self, timeout: float = STORE_SECONDS) -> None:
        """Write everything and stop. What the store has not taken by `timeout` is dropped."""
        if session := started(self._token):
            session.close(timeout)

    @property
    def logged(self) -> int:
        """Images given to `log` in this process, but for those that `sample` left out."""
        return self._tally.logged

    @property
    def written(self) -> int:
        """Images whose scores are in the spool."""
        return self._tally.written

    @property
    def skipped(self) -> int:
        """Images that are in the spool as unreadable, each with its reason."""
        return self._tally.skipped

    @property
    def dropped(self) -> int:
        """Images of which the spool gets only the count."""
        return self._tally.dropped

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Recorder for {public_name(self._options.spool)}>"

    @property
    def _session(self) -> Session:
        return session_of(self._token, self._options, self._source)

    @property
    def _tally(self) -> Tally:
        session = started(self._token)
        return session.backlog.tally if session else Tally()


def _require_no_images(spool: str) -> None:
    """Once a folder is a spool, a monitor no longer sees the image files in it."""
    with suppress(StorageUnavailable):
        place = Place.at(spool)
        if place.remote or not place.details() or is_marked(place):
            return
        if file := next(list_image_files(spool), None):
            raise DriftguardError(
                f"{file.name} is in the way: give the spool a folder of its own, without images."
            )
