"""The reference: what good images look like, and the check of a batch against it."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import astuple, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from driftguard.errors import DriftguardError, warn
from driftguard.features.embedder import pretrained_name
from driftguard.features.scores import Scores
from driftguard.features.scoring import Scorer, score
from driftguard.features.settings import Settings
from driftguard.reference import advice
from driftguard.reference.criteria import DEFAULT_ALPHA, DEFAULT_MIN_EFFECT, Criteria, Tests
from driftguard.reference.file import Manifest, Stored, read_reference, write_reference
from driftguard.reference.illustrator import showable_rows
from driftguard.reference.judge import Judge
from driftguard.reference.result import ReferenceInfo, Result
from driftguard.uen.weights import SHIPPED, Weights

Groups = Iterable[Any] | None


class Reference:
    """Immutable. Made by `Reference.build` or `Reference.load`."""

    def __init__(self, stored: Stored, device: str, content: Callable[[Any], Any] | None) -> None:
        scores, manifest = stored.scores, stored.manifest
        fingerprint = scores.fingerprint
        self._stored = stored
        self._settings = Settings(
            weights=fingerprint.weights if stored.weights.shipped else stored.weights,
            tiles=fingerprint.tiles,
            ignore=fingerprint.ignore,
            value_range=fingerprint.value_range,
            content=content or pretrained_name(fingerprint.content),
            max_pixels=manifest.max_pixels,
            keep_pixels=manifest.keep_pixels,
            device=device,
            precision=manifest.precision,
        )
        self._info = ReferenceInfo(
            _identity(stored),
            len(scores),
            manifest.created,
            fingerprint.weights,
            fingerprint.weights_sha256,
        )
        self._judge = Judge(scores, self._info, manifest.keep_pixels)

    @classmethod
    def build(
        cls,
        images: Any,
        groups: Groups = None,
        settings: Settings | None = None,
        *,
        ordered: bool = False,
        progress: bool = False,
    ) -> "Reference":
        """Learn what is normal from good images.

        groups: One label an image, for images that are not independent (clip, part, patient).
        ordered: The images are in time order, so checks treat batches as consecutive windows.
            A table with a time column is put in that order, and implies this.
        """
        scores = _with_groups(score(images, settings, progress=progress), groups)
        settings = settings or scores._settings or _settings_of(scores)
        if not len(scores):
            raise DriftguardError(_nothing_readable(scores))
        times = scores._column("time")
        if not pd.isna(times).any() and times.min() < times.max():
            scores = replace(scores[np.argsort(times, kind="stable")], skipped=scores.skipped)
            ordered = True
        weights = Weights.read(settings.weights)
        if weights.sha256 != scores.fingerprint.weights_sha256:
            raise DriftguardError(f"{weights.origin} is not the file that made these scores.")
        manifest = Manifest(
            _now(), ordered, settings.keep_pixels, settings.max_pixels, settings.precision
        )
        module = None if isinstance(settings.content, str) else settings.content
        reference = cls._trimmed(Stored(manifest, scores, weights), settings.device, module)
        for note in reference.notes:
            warn(note)
        return reference

    @classmethod
    def load(
        cls,
        location: str | Path,
        *,
        device: str = "auto",
        content: Callable[[Any], Any] | None = None,
    ) -> "Reference":
        """`content`: the torch module of the content view, if it was built with one of yours."""
        return cls(read_reference(location), device, content)

    def save(self, location: str | Path) -> None:
        write_reference(self._stored, location)

    def score(self, images: Any, *, progress: bool = False) -> Scores:
        """Score images with this reference's weights and settings."""
        if isinstance(images, Scores):
            expected = self.scores.fingerprint
            if images.fingerprint.content is None and self.settings.content is None:
                expected = replace(expected, content=None)  # embeddings may yet be added
            expected.require_same(images.fingerprint)
            return images if self.settings.keep_pixels else images.without_pixels()
        return self._scorer.score(images, progress)

    def check(
        self,
        images: Any,
        groups: Groups = None,
        alpha: float = DEFAULT_ALPHA,
        *,
        min_effect: float = DEFAULT_MIN_EFFECT,
        tests: Tests = "all",
        kl_threshold: float | None = None,
        consecutive: bool | None = None,
        progress: bool = False,
    ) -> Result:
        """Decide whether a batch has drifted.

        alpha: The share of clean batches that may be called drift.
        min_effect: Shifts up to this size are ok, however certain.
        tests: "kl" uses the paper's KDE and KL alone.
        kl_threshold: Call drift when KL passes this, as the paper does, whatever alpha is.
        consecutive: The batch is one stretch of time, to be judged against the way the
            reference's stretches vary. By default, whether the reference is `ordered`.
        """
        if consecutive is None:
            consecutive = self.ordered
        criteria = Criteria(float(alpha), float(min_effect), tests, kl_threshold, consecutive)
        scores = _with_groups(self.score(images, progress=progress), groups)
        if self.scores.fingerprint.content and not scores.fingerprint.content:
            raise DriftguardError(
                "This reference has a content view of your own. Pass the module to Reference.load("
                "content=...), or check reference.score(images).with_embeddings(...)."
            )
        self.scores.fingerprint.require_same(scores.fingerprint)
        return self._judge.check(scores, criteria)

    def extended(self, images: Any, groups: Groups = None) -> "Reference":
        """A new reference with these images after its own.

        A consecutive window that resembles them is then normal. An independent batch is compared
        with the whole mixture.
        """
        scores = Scores.concat([self.scores, _with_groups(self.score(images), groups)])
        stored = Stored(
            replace(self._stored.manifest, created=_now()), scores, self._stored.weights
        )
        module = None if isinstance(self.settings.content, str) else self.settings.content
        return self._trimmed(stored, self.settings.device, module)

    @property
    def scores(self) -> Scores:
        return self._stored.scores

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def info(self) -> ReferenceInfo:
        return self._info

    @property
    def ordered(self) -> bool:
        return self._stored.manifest.ordered

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Weaknesses of this reference, each with its remedy."""
        return advice.cautions(self._judge, self.ordered)

    @cached_property
    def sensitivity(self) -> str:
        """The smallest shifts that it can be expected to detect, in a sentence."""
        return advice.smallest_shifts(self._judge, self.ordered)

    def __repr__(self) -> str:
        return f"<Reference {self.info.id} of {self.info.n_images} images>"

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.settings)

    @classmethod
    def _trimmed(
        cls, stored: Stored, device: str, content: Callable[[Any], Any] | None
    ) -> "Reference":
        """A reference that keeps no pixels but the previews that its reports show."""
        scores = stored.scores
        previews = [None] * len(scores)
        if stored.manifest.keep_pixels:
            rows = showable_rows(scores)
            for row, preview in zip(rows, scores[rows]._values("preview"), strict=True):
                previews[row] = preview
        return cls(
            replace(stored, scores=scores._with_column("preview", previews)), device, content
        )


def _with_groups(scores: Scores, groups: Groups) -> Scores:
    if groups is None:
        return scores
    if isinstance(groups, str | Mapping) or not isinstance(groups, Iterable):
        raise DriftguardError(
            f"groups, the second argument, takes one label an image, not a {type(groups).__name__}."
        )
    labels = groups.tolist() if hasattr(groups, "tolist") else list(groups)
    chosen = (labels[row] for row in scores._rows_among(len(labels), "group labels"))
    return scores._with_column(
        "group", [None if pd.isna(label) is True else str(label) for label in chosen]
    )


def _settings_of(scores: Scores) -> Settings:
    if scores.fingerprint.weights not in SHIPPED:
        raise DriftguardError(
            f"These scores were made with {scores.fingerprint.weights}. "
            "Pass the settings that they were made with."
        )
    has_pixels = scores._table["preview"].null_count < len(scores)
    return Settings(weights=scores.fingerprint.weights, keep_pixels=has_pixels)


def _nothing_readable(scores: Scores) -> str:
    if not scores.skipped:
        return "No images were found to build a reference from."
    first = scores.skipped[0]
    return f"None of the {len(scores.skipped)} files could be read. {first.name}: {first.reason}."


def _identity(stored: Stored) -> str:
    scores = stored.scores
    digest = hashlib.sha256(scores._column("digest").astype("<i8").tobytes())
    described = [astuple(scores.fingerprint), scores._values("group"), stored.manifest.ordered]
    digest.update(json.dumps(described).encode())
    return digest.hexdigest()[:12]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
