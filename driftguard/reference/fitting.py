"""Making what was logged beside a batch's images comparable with what the reference holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from driftguard.errors import DriftguardError
from driftguard.features.fingerprint import Fingerprint
from driftguard.features.scores import Scores
from driftguard.impact.classes import with_names
from driftguard.impact.model import Model, Reading, has_outputs

_NO_EMBEDDINGS = (
    "This reference has a content view of your own, and these images have no embeddings. Pass the "
    "module to Reference.load(content=...), check reference.score(images).with_embeddings(...), "
    "or log each image's embedding."
)


@dataclass(frozen=True)
class Fitted:
    scores: Scores
    reading: Reading | None
    misfits: tuple[str, ...]  # why the embeddings or the predictions have no part in the verdict
    note: str | None


def fitted(scores: Scores, own: Fingerprint, model: Model | None, *, tolerant: bool) -> Fitted:
    """`tolerant`: what does not fit is left out, since a monitor must go on watching the images."""
    misfits: list[str] = []

    @contextmanager
    def optional() -> Iterator[None]:
        try:
            yield
        except DriftguardError as error:
            if not tolerant:
                raise
            misfits.append(str(error))

    own.require_comparable(replace(scores.fingerprint, content=None))
    reading = None
    if len(scores):
        with optional():
            scores = _with_content(scores, own, tolerant)
        if misfits:
            plain = replace(scores.fingerprint, content=None)
            scores = replace(scores, table=scores.table.without("content"), fingerprint=plain)
        with optional():
            reading = model.read(scores.table) if model else None
    if reading and reading.predictions is not None:
        scores = replace(scores, table=with_names(scores.table, reading.predictions))
    return Fitted(scores, reading, tuple(misfits), _one_sided(scores, model) or _too_few(reading))


def _with_content(scores: Scores, own: Fingerprint, fill_gaps: bool) -> Scores:
    if not own.content:
        return scores
    # Any other block may be missing, but this one the user has asked for.
    scores = scores.with_logged_content(fill_gaps=fill_gaps)
    if not scores.fingerprint.content:
        raise DriftguardError(_NO_EMBEDDINGS)
    own.require_comparable(scores.fingerprint)
    return scores


def _too_few(reading: Reading | None) -> str | None:
    if reading is None or reading.tested is not None:
        return None
    known = reading.observed.known
    return (
        f"Only {known.sum():,} of the {len(known):,} images have the model's outputs, so nothing "
        "is said of the model."
    )


def _one_sided(scores: Scores, model: Model | None) -> str | None:
    if not len(scores) or has_outputs(scores.table) == (model is not None):
        return None
    if model:
        return "These images lack the model's outputs, so nothing is said of the model."
    return "Rebuilding the reference with the model's outputs would add a comparison of them."
