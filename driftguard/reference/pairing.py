"""The image that shows a fault best, beside the reference's most similar one."""

import io
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image

from driftguard.diagnosis.cause import CauseKind
from driftguard.diagnosis.traits import Floats
from driftguard.features.close_ups import Crop, png
from driftguard.features.scores import Scores
from driftguard.reference.affected import Affected, changed_area
from driftguard.reference.cropping import Crops, area_crops, native_crops
from driftguard.reference.illustrator import in_proportion
from driftguard.reference.likeness import looks, unlikeness
from driftguard.reference.originals import Originals
from driftguard.reference.result import Result
from driftguard.rendering.verdict import Pair, Shown
from driftguard.stats.sample import Rows

# Of these, the reference's darkest or palest image would be the most similar, and hide the fault.
_OF_THE_LIGHT = ("darker", "brighter", "contrast", "color", "channel_order", "blank")
_STAND_IN = 0.5  # of a badly affected image's change, that one with a close-up must show
_PREVIEW_HANDICAP = 2.5  # it has to be this much more alike than an image with a close-up
_IMAGES_PER_SUSPECT, _FEWEST_IMAGES = 128, 8


class _Frame(NamedTuple):
    name: str
    picture: bytes
    size: tuple[int, int]
    crops: list[Crop]  # none without a close-up


class Pairing:
    def __init__(self, reference: Scores, affected: Affected) -> None:
        self._reference, self._affected = reference, affected

    def with_suspects(self, batch: Scores, originals: Originals) -> Scores:
        """With close-ups of what a verdict may want to show, when the files may be gone."""
        # The smallest batches take turns, or a slow camera's every image would be kept.
        if not len(batch) or batch.table.column("digest")[0] % _FEWEST_IMAGES >= len(batch):
            return batch
        most = -(-len(batch) // _IMAGES_PER_SUSPECT)
        return originals.add_close_ups(batch, self._affected.suspects(batch)[:most])

    def illustrated(
        self, result: Result, batch: Scores, originals: Originals, kind: CauseKind | None
    ) -> tuple[Result, Scores]:
        """The result with its pair, and the scores with the close-up that it was made from."""
        rows = np.flatnonzero(batch.table.filled("preview"))
        if not (len(rows) and len(self._candidates) and result.plots):
            return result, batch.with_sampled_close_ups()
        extent = self._affected.by(kind, batch)
        if extent is None:
            extent = result.per_image["novelty"].to_numpy()
            extent = extent - extent.min()
        rows = rows[np.argsort(-extent[rows], kind="stable")]
        stand_ins = _stand_ins(rows, extent)
        reached = stand_ins[originals.within_reach(batch[stand_ins].names)]
        batch = originals.add_close_ups(batch, reached[:1])
        row = int(next(iter(stand_ins[batch.table.has_close_up()[stand_ins]]), rows[0]))
        try:
            pair = self._pair(result, batch[[row]], kind, is_worst=bool(row == rows[0]))
        except (OSError, SyntaxError):  # stored pixels that are no image
            return result, batch
        shown = replace(result, examples=replace(result.examples, pair=pair))
        return shown, batch.with_sampled_close_ups(also=row)

    def _pair(
        self, result: Result, image: Scores, kind: CauseKind | None, *, is_worst: bool
    ) -> Pair:
        before, after = _frame(self._most_similar(image, kind)), _frame(image)
        crops: Crops | None = None
        if kind == "obstruction" and result.plots and result.plots.change_map is not None:
            area = changed_area(result.plots.change_map)
            crops = area_crops(area, before.picture, after.picture)
        elif before.crops and after.crops:
            crops = native_crops(kind, before.crops, after.crops)
        return Pair(
            kind,
            _shown(before, crops.before if crops else None),
            _shown(after, crops.after if crops else None),
            crops.kind if crops else None,
            is_worst,
        )

    def _most_similar(self, image: Scores, kind: CauseKind | None) -> Scores:
        candidates = self._candidates
        if ("layout" in image.table) != ("layout" in candidates.table):
            return candidates[[int(candidates.table.has_close_up().argmax())]]
        sides = (looks(side, with_light=kind not in _OF_THE_LIGHT) for side in (image, candidates))
        handicaps = np.where(candidates.table.has_close_up(), 1, _PREVIEW_HANDICAP)
        return candidates[[int(np.argmin((unlikeness(*sides)[0] + 0.02) * handicaps))]]

    @cached_property
    def _candidates(self) -> Scores:
        table = self._reference.table
        return self._reference[np.flatnonzero(table.filled("preview") | table.has_close_up())]


def _stand_ins(worst_first: Rows, extent: Floats) -> Rows:
    """Where the worst is out of reach, one that is unharmed must not take its place."""
    bad = extent[worst_first[len(worst_first) // 20]]
    return worst_first[: np.sum(extent[worst_first] >= min(bad, _STAND_IN * bad))]


def _frame(image: Scores) -> _Frame:
    name, preview, width, height = (
        image.table.values(column)[0] for column in ("name", "preview", "width", "height")
    )
    size = width, height
    if close_up := image.table.close_ups().get(0):
        return _Frame(name, close_up.picture, size, close_up.cut(size))
    return _Frame(name, in_proportion(preview, size), size, [])


def _shown(frame: _Frame, crop: Crop | None) -> Shown:
    Image.open(io.BytesIO(frame.picture), formats=["JPEG"]).verify()
    place = (crop.area, png(crop.image)) if crop else (None, None)
    return Shown(frame.name, frame.size, bool(frame.crops), frame.picture, *place)
