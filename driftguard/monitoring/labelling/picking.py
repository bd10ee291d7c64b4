"""The images most worth labelling: novel or doubted by the model, and unlike each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftguard.features.table import ScoreTable
from driftguard.impact.outputs import Observed
from driftguard.monitoring.labelling.likeness import Floats, Looks, closeness, directions, looks_of

# Chosen with `benchmarks/labelling.py --tuning`.
CLOSENESS_STEP = 0.12  # so close to a picked image, another is worth 1/e as much
CLOSENESS_IN_A_GROUP = 0.5
# From doubtful to sure: the closeness of an image's closest, and its median over the worthiest.
SURE_COPY, COPIES_ABOUND, SURVEYED = (0.75, 0.95), (0.6, 0.75), 100
LEAST_SURENESS = 0.2
MARGIN = 0.15  # where copies abound, even a little closeness counts
# Two pictures are the same if they are so alike, and nowhere differ by more grey levels.
SAME_LIKENESS, SAME_BRIGHTNESS = 0.8, 2.0
DOUBT_WEIGHT = 0.5  # beside novelty's 1
MAX_LABELLED = 1_000  # that picks are kept away from


@dataclass(frozen=True)
class Candidates:
    """The images of one window, without their pixels."""

    looks: Looks
    facts: pd.DataFrame

    @classmethod
    def of(cls, table: ScoreTable, labelled: NDArray[np.bool_]) -> "Candidates":
        """The table has the columns of novelty."""
        names = ("novelty", "novelty_p_value", "digest", "group")
        facts = pd.DataFrame({name: table.column(name) for name in names})
        return cls(looks_of(table), facts.assign(confidence=_confidence(table), labelled=labelled))


def pick(windows: Sequence[Candidates], references: Sequence[Looks], count: int) -> list[int]:
    """Places among all the windows' images, best first. Fewer if the rest are copies of these."""
    facts = pd.concat([window.facts for window in windows], ignore_index=True)
    rows = directions([window.looks for window in windows], references)
    cells = np.vstack([window.looks["brightness"] for window in windows])
    digests, groups = facts["digest"].to_numpy(), pd.factorize(facts["group"])[0]
    labelled = facts["labelled"].to_numpy()
    left, nearest = ~labelled, np.zeros(len(facts), np.float32)
    worth = np.log(_worth(facts))
    best = np.argsort(-worth, kind="stable")
    # Where sure copies abound, there are looser ones too. Elsewhere those are only of one kind.
    closest = np.median([closeness(rows @ rows[image], image).max() for image in best[:SURVEYED]])
    usual_sureness = np.interp(closest, COPIES_ABOUND, (0, 1))

    def keep_away_from(image: int) -> None:
        likeness = rows @ rows[image]
        alike = np.flatnonzero(likeness > SAME_LIKENESS)
        left[alike[np.abs(cells[alike] - cells[image]).max(axis=1) < SAME_BRIGHTNESS]] = False
        left[digests == digests[image]] = False
        close = closeness(likeness, image)
        sureness = max(usual_sureness, np.interp(close.max(), SURE_COPY, (LEAST_SURENESS, 1)))
        np.maximum(nearest, sureness * close + usual_sureness * MARGIN, out=nearest)
        if groups[image] >= 0:
            np.maximum(nearest, CLOSENESS_IN_A_GROUP * (groups == groups[image]), out=nearest)

    for image in best[labelled[best]][:MAX_LABELLED]:
        keep_away_from(image)
    picked: list[int] = []
    while len(picked) < count and left.any():
        cost = np.square(nearest / CLOSENESS_STEP)
        picked.append(int(np.where(left, worth - cost, -np.inf).argmax()))
        keep_away_from(picked[-1])
    return picked


def _worth(facts: pd.DataFrame) -> NDArray[Any]:
    """Fisher's sum. Novelty itself orders those beyond all the reference, whose p-values tie."""
    doubt = facts["confidence"].rank(pct=True).fillna(0.5)
    surprise = -np.log(facts["novelty_p_value"]) - DOUBT_WEIGHT * np.log(doubt)
    return np.asarray(surprise + 0.1 * facts["novelty"].rank(pct=True), float)


def _confidence(table: ScoreTable) -> Floats:
    if "confidence" in table:
        return table.column("confidence")
    if "detections" in table:
        return Observed.of_detector(table).measures["confidence"]
    return np.full(len(table), np.nan, np.float32)
