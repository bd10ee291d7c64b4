"""The paper's ablations at a short, equal budget: erasing strategy, loss and training set."""

import tempfile
from collections import deque
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import argument_parser, load_images, print_table
from benchmarks.methods import features_of, with_weights
from benchmarks.paper import PAIRS, separation
from driftguard.uen.devices import resolve_device
from driftguard.uen.training import Recipe, train
from driftguard.uen.training_views import TrainingViews

IMAGENET = "train/tiny-imagenet-sample"
VARIANTS = {
    "centre, both losses, Tiny ImageNet": (IMAGENET, {}),
    "corner": (IMAGENET, {"erasing": "corner"}),
    "side": (IMAGENET, {"erasing": "side"}),
    "only L_e": (IMAGENET, {"reconstruction_weight": 0.0}),
    "only L_r": (IMAGENET, {"reconstruction_weight": 1.0}),
    "trained on CIFAR-100": ("paper/cifar100-reference", {}),
    "trained on MNIST": ("paper/mnist-reference", {}),
}
GROUP = 10


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--rows", type=int, default=500, help="of each file")
    parser.add_argument("--groups", type=int, default=100)
    options = parser.parse_args()
    load = cache(partial(load_images, options.data))
    views = cache(lambda name: TrainingViews.cut(load(name), seed=0))

    def row(label: str, weights: Path) -> list[str]:
        training_set, changes = VARIANTS[label]
        recipe = Recipe(options.steps, **changes)
        deque(train(views(training_set), recipe, weights, resolve_device("auto")), maxlen=0)
        method = with_weights(weights)

        def features(name: str):
            return features_of(method, name, lambda: load(f"paper/{name}")[: options.rows], None)

        records = pd.DataFrame(separation(method, features, PAIRS, [GROUP], options.groups))
        default, kl_alone = records.groupby("variant")["AUROC"].mean()
        bits = np.mean(features("cifar10-test").to_pandas()["nll"])
        return [label, f"{bits:.2f}", f"{kl_alone:.1f}", f"{default:.1f}"]

    with tempfile.TemporaryDirectory() as folder:
        print_table(
            f"Mean AUROC over {len(PAIRS)} pairs after {options.steps} steps; {options.groups} "
            f"groups of {GROUP} a side from the first {options.rows} rows of each file",
            ["Variant", "Bits on CIFAR-10", "KL alone", "Default verdict"],
            (row(label, Path(folder, "weights.safetensors")) for label in VARIANTS),
        )


if __name__ == "__main__":
    main()
