"""The batches that are drawn from a task's pools, as rows of each pool."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.impact.changes import FAULTS, MILD
from benchmarks.impact.tasks import Pool

KINDS = ("clean", "class mix", "mild", "fault", "new domain", "new classes")
PARTIAL_FAULTS = ("blur 2", "noise 50", "times 0.25", "covered 18")


class Draw(NamedTuple):
    kind: str
    name: str
    rows: dict[str, np.ndarray]  # by pool


def known_rows(pool: Pool) -> np.ndarray:
    return np.flatnonzero(pool.labels < pool.probabilities.shape[1])


def draws(pools: dict[str, Pool], size: int, rng: np.random.Generator) -> Iterator[Draw]:
    """One batch of each case. Where a pool is too small for it, the batch is smaller."""
    clean, classes = pools["clean"], pools["clean"].probabilities.shape[1]
    known = known_rows(clean)
    new = np.setdiff1d(np.arange(len(clean.labels)), known)

    def some(rows: np.ndarray, count: float) -> np.ndarray:
        return rng.permutation(rows)[: round(count)]

    def mixed(pool: str, rows: np.ndarray, share: float) -> dict[str, np.ndarray]:
        count = min(size, len(rows) / share, len(known))
        chosen = some(rows, count * share)
        # A changed pool holds the first clean images, and no batch has two views of one.
        others = np.setdiff1d(known, chosen) if pool in FAULTS else known
        rest = some(others, count * (1 - share))
        return {pool: np.r_[chosen, rest]} if pool == "clean" else {pool: chosen, "clean": rest}

    def reweighted(weights: np.ndarray, pool: str = "clean") -> dict[str, np.ndarray]:
        counts = rng.multinomial(min(size, len(known)), weights / weights.sum())
        labels = pools[pool].labels
        by_class = [some(np.flatnonzero(labels == k), n) for k, n in enumerate(counts)]
        return {pool: np.concatenate(by_class)}

    for _ in range(3):
        yield Draw("clean", "clean", {"clean": some(known, size)})
    ranks = rng.permutation(classes)
    yield Draw("class mix", "random shares", reweighted(rng.dirichlet(np.ones(classes))))
    yield Draw("class mix", "half the classes", reweighted(1.0 * (ranks < classes / 2)))
    favoured = np.where(ranks < classes / 4, 4, 1)
    yield Draw("class mix", "a quarter, 4 times", reweighted(favoured))
    yield Draw("class mix", "a quarter, 4 times, JPEG 75", reweighted(favoured, "JPEG 75"))
    for kind, changes in (("mild", MILD), ("fault", FAULTS)):
        for name in changes:
            yield Draw(kind, name, {name: some(known_rows(pools[name]), size)})
    for name in PARTIAL_FAULTS:
        yield Draw("fault", f"{name} in 40%", mixed(name, known_rows(pools[name]), 0.4))
    others = known_rows(pools["other domain"])
    others = others if len(others) else np.arange(len(pools["other domain"].labels))
    for share in (0.3, 1.0):
        yield Draw("new domain", f"new domain {share:.0%}", mixed("other domain", others, share))
    for share in (0.1, 0.2, 0.3, 0.5):
        yield Draw("new classes", f"new classes {share:.0%}", mixed("clean", new, share))
    resaved = pools["JPEG 75"]
    old = known_rows(resaved)
    new = np.setdiff1d(np.arange(len(resaved.labels)), old)
    count = min(size, len(new) / 0.3, len(old) / 0.7)
    rows = np.r_[some(new, 0.3 * count), some(old, 0.7 * count)]
    yield Draw("new classes", "new classes 30%, JPEG 75", {"JPEG 75": rows})
