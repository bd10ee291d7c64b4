"""Sizes of shift: a negligible one in a huge batch, and a few far-off images in a large one."""

from functools import partial

import numpy as np

import driftguard
from benchmarks.camera_faults import gain
from benchmarks.data import argument_parser, load_images, print_table
from benchmarks.methods import METHODS, add_cache_option, features_of
from benchmarks.paper import paper_features


def main() -> None:
    parser = argument_parser(__doc__)
    add_cache_option(parser)
    options = parser.parse_args()
    method = METHODS["driftguard"]()
    features = partial(paper_features, method, options.data, options.cache)
    reference = driftguard.Reference.build(features("cifar10-reference"))
    clean = features("cifar10-test")

    def changed(name, change):
        def images():
            return [change(image) for image in load_images(options.data, "paper/cifar10-test")]

        return features_of(method, f"cifar10-test {name}", images, options.cache)

    batches = {
        "CIFAR-10": clean,
        "one grey level brighter": changed(
            "+1", lambda image: image.point(lambda v: min(255, v + 1))
        ),
        "times 0.85": changed("0.85", partial(gain, by=0.85)),
        "2% of them MNIST": method.join([clean[:980], features("mnist-test")[:20]]),
        "CIFAR-100": features("cifar100-test"),
        "SVHN": features("svhn-test"),
    }
    results = {name: reference.check(batch) for name, batch in batches.items()}
    print_table(
        f"Against {reference.info.n_images} CIFAR-10 images; one trial each",
        ["Batch", "Images", "Status", "p-value", "Effect"],
        (
            [
                name,
                str(result.n_images),
                result.status,
                f"{result.p_value:.3f}",
                f"{result.effect:.3f}",
            ]
            for name, result in results.items()
        ),
    )
    print(f"\nMean L_e of cifar10-test: {np.mean(clean.to_pandas()['nll']):.3f} bits a sub-pixel")


if __name__ == "__main__":
    main()
