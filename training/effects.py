"""Train the network that predicts what each specimen fault does to an image's traits.

python -m training.effects
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from driftguard import diagnosis
from driftguard.diagnosis.batch.effects import LEAST_ERROR, NETWORK, inputs
from driftguard.diagnosis.faults.painting import Random
from driftguard.diagnosis.faults.specimens import SPECIMENS
from driftguard.diagnosis.measuring import BLOCKS, measure
from driftguard.diagnosis.network import Network
from driftguard.diagnosis.traits import NEEDED_BLOCKS, Floats, traits_of
from training.collections import Collection
from training.fitting import fit

COLLECTIONS = 1_200
IMAGES_PER_COLLECTION = 5
SPECIMENS_PER_IMAGE = 15
ALREADY_FAULTY = 0.15  # so that one fault can be imagined on top of another
WIDTHS = (192, 192, 192)
EPOCHS = 150
LEAST_UNIT = 0.02
ERROR_WEIGHT = 0.05


def examples(rng: Random) -> Iterator[tuple[Floats, Floats]]:
    """The network's inputs and the changes to predict, image by image."""
    collection = Collection(rng)
    blocks = [block for block in BLOCKS if block.column in NEEDED_BLOCKS]
    for _ in range(IMAGES_PER_COLLECTION):
        shot, optics = collection.shot()
        saved = optics.saved(shot)
        if rng.random() < ALREADY_FAULTY:
            shot = saved = SPECIMENS[rng.integers(len(SPECIMENS))].apply(saved)
            optics = optics._replace(quality=None)
        rows = rng.choice(len(SPECIMENS), SPECIMENS_PER_IMAGE, replace=False)
        resaved = rng.random(len(rows)) < 0.4
        faulty = (
            optics.saved(SPECIMENS[row].apply(shot)) if again else SPECIMENS[row].apply(saved)
            for row, again in zip(rows, resaved, strict=True)
        )
        before, after = np.split(traits_of(measure([saved, *faulty], blocks)), [1])
        yield inputs(before.repeat(len(rows), axis=0), rows, resaved), after - before


def trained(given: Floats, changes: Floats) -> Network:
    # Each trait in units of its typical change, or the small ones would never be learned.
    units = np.abs(changes).mean(axis=0) + np.float32(LEAST_UNIT)
    targets, least = torch.from_numpy(changes / units), torch.from_numpy(LEAST_ERROR / units)

    def loss(outputs: Tensor, rows: Tensor) -> Tensor:
        """The error is learned apart: in one likelihood, a hard change is given up as noise."""
        change, log_error = outputs.chunk(2, dim=1)
        miss = (targets[rows] - change).abs()
        error = log_error.clamp(max=4).exp() + least
        return miss.mean() + ERROR_WEIGHT * (miss.detach() / error + error.log()).mean()

    network = fit(given, (*WIDTHS, 2 * len(units)), loss, EPOCHS)
    *hidden, (weights, biases) = network.layers
    scales, offsets = np.r_[units, np.ones_like(units)], np.r_[np.zeros_like(units), np.log(units)]
    return network._replace(layers=(*hidden, (weights * scales, biases * scales + offsets)))


def main() -> None:
    rngs = (np.random.default_rng(seed) for seed in range(COLLECTIONS))
    pairs = [pair for rng in rngs for pair in examples(rng)]
    given, changes = (np.concatenate(part, dtype=np.float32) for part in zip(*pairs, strict=True))
    path = Path(diagnosis.__file__).parent / "shipped" / f"{NETWORK}.safetensors"
    path.write_bytes(trained(given, changes).to_bytes())


if __name__ == "__main__":
    main()
