"""Batches checked through the public interface, beside the truth and the published estimators."""

from collections.abc import Iterable, Iterator

import numpy as np

from benchmarks.impact.batches import Draw, draws, known_rows
from benchmarks.impact.published import Published
from benchmarks.impact.tasks import Pool
from driftguard import Reference, Scores

SIZE = 200
LOGGED = ("probabilities", "probabilities and embeddings", "class and confidence")
IGNORED = ("mirrored", "moved 2", "turned 15", "covered 18", "noise 50")
RAREST = 0.02  # the part of its images that a long-tailed reference's rarest class keeps


def usual(pools: dict[str, Pool], logged: str = LOGGED[0], repeats: int = 1) -> Iterator[dict]:
    rng = np.random.default_rng(1)
    batches = [draw for _ in range(repeats) for draw in draws(pools, SIZE, rng)]
    return _checked(pools, known_rows(pools["reference"]), batches, logged)


def small_reference(pools: dict[str, Pool]) -> Iterator[dict]:
    batches = draws(pools, SIZE, np.random.default_rng(2))
    return _checked(pools, known_rows(pools["reference"])[:SIZE], batches)


def long_tailed_reference(pools: dict[str, Pool]) -> Iterator[dict]:
    """Healthy batches, many of whose images are of classes that are rare in the reference."""
    rng, reference = np.random.default_rng(3), pools["reference"]
    rows, classes = known_rows(reference), reference.probabilities.shape[1]
    kept = RAREST ** (rng.permutation(classes) / (classes - 1))
    rows = rows[rng.random(len(rows)) < kept[reference.labels[rows]]]
    batches = draws(pools, SIZE, rng)
    return _checked(pools, rows, [draw for draw in batches if draw.kind in ("clean", "class mix")])


def ignored_changes(pools: dict[str, Pool]) -> Iterator[dict]:
    """Changed images with the outputs for the clean ones, as from a wholly invariant model."""
    rng, clean = np.random.default_rng(4), pools["clean"]
    pools = pools | {name: clean._replace(scores=pools[name].scores) for name in IGNORED}
    rows = known_rows(clean)
    rows = rows[rows < len(pools[IGNORED[0]].scores)]
    batches = [Draw("ignored", name, {name: rng.permutation(rows)[:SIZE]}) for name in IGNORED]
    return _checked(pools, known_rows(pools["reference"]), batches)


def with_outputs(pool: Pool, logged: str = LOGGED[0], labelled: bool = False) -> Scores:
    scores, labels = pool.scores, pool.labels if labelled else None
    if logged == "class and confidence":
        predicted, confidence = pool.probabilities.argmax(axis=1), pool.probabilities.max(axis=1)
        return scores.with_predictions(predicted=predicted, confidence=confidence, labels=labels)
    if logged == "probabilities and embeddings":
        scores = scores.with_embeddings(pool.embeddings)
    return scores.with_predictions(pool.probabilities, labels)


def gathered(pools: dict[str, Pool], rows: dict[str, np.ndarray]) -> Pool:
    parts = [[column[chosen] for column in pools[name]] for name, chosen in rows.items()]
    scores, *arrays = zip(*parts, strict=True)
    return Pool(Scores.concat(scores), *map(np.concatenate, arrays))


def _checked(
    pools: dict[str, Pool], rows: np.ndarray, batches: Iterable[Draw], logged: str = LOGGED[0]
) -> Iterator[dict]:
    own = gathered(pools, {"reference": rows})
    reference = Reference.build(with_outputs(own, logged, labelled=True))
    published = Published(own.probabilities, own.labels)
    for draw in batches:
        batch = gathered(pools, draw.rows)
        # No change is this large, which spares the search for causes. The impact is the same.
        impact = reference.check(with_outputs(batch, logged), min_effect=100).impact
        truth = np.mean(batch.probabilities.argmax(axis=1) == batch.labels)
        yield {
            "kind": draw.kind,
            "name": draw.name,
            "truth": truth,
            "reference": impact.reference_accuracy,
            "loss": impact.reference_accuracy - truth,
            "driftguard": impact.accuracy,
            "held": impact.low <= truth <= impact.high,
            "width": impact.high - impact.low,
            "harmful": impact.harmful,
            **published(batch.probabilities),
        }
