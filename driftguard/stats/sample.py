"""Scores as plain arrays, and their division into independent units."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftguard.features.blocks.registry import BLOCKS, block_of
from driftguard.features.scores import Scores
from driftguard.stats.outputs import Outputs

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Sample:
    blocks: dict[str, NDArray[Any]]
    digests: NDArray[np.int64]
    groups: Rows | None  # a number for each image's group
    outputs: Outputs | None = None

    @classmethod
    def of(cls, scores: Scores) -> "Sample":
        groups = pd.factorize(scores.table.column("group"))[0]
        # An image without a label is a group by itself.
        unlabelled = groups < 0
        groups[unlabelled] = len(groups) + np.arange(unlabelled.sum())
        return cls(
            {column: scores.table.block(column) for column in blocks_in(scores)},
            scores.table.column("digest"),
            groups if len(np.unique(groups)) < len(groups) else None,
        )

    def __len__(self) -> int:
        return len(self.digests)

    def __getitem__(self, rows: Rows) -> "Sample":
        return Sample(
            {name: block[rows] for name, block in self.blocks.items()},
            self.digests[rows],
            None if self.groups is None else self.groups[rows],
            self.outputs and self.outputs[rows],
        )

    def some(self, count: int) -> "Sample":
        """By digest, so that their order changes nothing, and no one of two views is left out."""
        return self[np.argsort(self.digests, kind="stable")[:count]]

    def only(self, columns: Collection[str]) -> "Sample":
        blocks = {column: block for column, block in self.blocks.items() if column in columns}
        return replace(self, blocks=blocks)

    @property
    def tested(self) -> dict[str, NDArray[np.float32]]:
        return {column: block for column, block in self.blocks.items() if block_of(column).tested}

    @property
    def nll(self) -> NDArray[np.float32]:
        return self.blocks["thumbnail"][:, 0]

    def shuffled(self) -> Rows:
        """A random-looking order, group by group, that depends on the pixels alone."""
        if self.groups is None:
            return np.argsort(self.digests, kind="stable")
        group_digests = np.zeros(self.groups.max() + 1, np.int64)
        np.add.at(group_digests, self.groups, self.digests)
        return np.lexsort((self.digests, self.groups, group_digests[self.groups]))

    def unit_starts(self) -> Rows:
        """Where each independent unit begins, once in `shuffled` order."""
        if self.groups is None:
            return np.arange(len(self))
        return np.flatnonzero(np.diff(self.groups, prepend=-1))


def blocks_in(scores: Scores) -> tuple[str, ...]:
    """Those that this release knows; a later one's are kept in the scores, and passed over."""
    return tuple(block.column for block in BLOCKS if block.column in scores.table)
