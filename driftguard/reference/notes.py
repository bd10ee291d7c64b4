"""The cautions that go with a verdict."""

from collections.abc import Iterator, Sequence

import numpy as np

from driftguard.features.blocks.registry import block_of
from driftguard.features.scores import Scores
from driftguard.reference.criteria import Criteria
from driftguard.stats.sample import blocks_in

NOTABLE_SKIPPED_SHARE = 0.1
# Beyond this share, the readable images cannot vouch for their batch.
MOSTLY_UNREADABLE = 0.5


def fixed_threshold(criteria: Criteria) -> str | None:
    if criteria.kl_threshold is None:
        return None
    return "The verdict follows a fixed KL threshold, so alpha does not apply."


def unreadable(scores: Scores) -> str | None:
    if not len(scores.skipped) > NOTABLE_SKIPPED_SHARE * len(scores) > 0:
        return None
    return f"{len(scores.skipped):,} unreadable files have no part in the verdict."


def overlap(reference: Scores, batch: Scores) -> str | None:
    shared = np.isin(batch.table.column("digest"), reference.table.column("digest"))
    if not shared.any():
        return None
    return (
        f"The batch overlaps the reference: {shared.sum():,} of its {len(batch):,} images, such as "
        f"{batch.names[shared.argmax()]}, are also in the reference. They look normal whatever "
        "has happened since, and so can hide drift."
    )


def unshared_blocks(reference: Scores, batch: Scores) -> Iterator[str]:
    of_reference, of_batch = blocks_in(reference), blocks_in(batch)
    if "embedding" in batch.table and "content" not in of_batch:
        of_batch += ("content",)
    if extra := _listed([column for column in of_batch if column not in of_reference]):
        yield f"Rebuilding the reference would add a comparison of {extra}, which it lacks."
    if missing := _listed([column for column in of_reference if column not in of_batch]):
        yield f"Scoring the images again would add a comparison of {missing}, which they lack."


def _listed(columns: Sequence[str]) -> str:
    return " and ".join(f"{name} ({block_of(name).description.lower()})" for name in columns)
