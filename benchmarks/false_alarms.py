"""How often clean batches are called drift. Reference and batch are redrawn in every trial."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import binom

import driftguard
from benchmarks.data import argument_parser, load_images, print_table, source
from benchmarks.methods import METHODS, add_cache_option, features_of
from benchmarks.paper import paper_features

ALPHAS = (0.05, 0.01)
REFERENCE_SIZES, BATCH_SIZES = (100, 500, 3000), (5, 50, 1000)
REFERENCE_TRACKS, BATCH_TRACKS = 100, (5, 50)


def rates(results: list[driftguard.Result]) -> str:
    """By p-value alone: the floor on the effect only ever removes alarms."""
    p_values = np.array([result.p_value for result in results])
    return " / ".join(f"{np.mean(p_values <= alpha):.3f}" for alpha in ALPHAS)


def independent(pool: driftguard.Scores, size: int, trials: int) -> list[str]:
    rng, results = np.random.default_rng(size), []
    for _ in range(trials):
        rows, others = np.split(rng.permutation(len(pool)), [size])
        reference = driftguard.Reference.build(pool[rows])
        results.append([reference.check(pool[others[:count]]) for count in BATCH_SIZES])
    return [f"{size} CIFAR-10 images", *map(rates, zip(*results, strict=True))]


def by_track(pool: driftguard.Scores, tracks: np.ndarray, trials: int) -> list[str]:
    rng, results = np.random.default_rng(0), []

    def frames(chosen: np.ndarray) -> tuple[driftguard.Scores, np.ndarray]:
        rows = np.flatnonzero(np.isin(tracks, chosen))
        return pool[rows], tracks[rows]

    for _ in range(trials):
        chosen, others = np.split(rng.permutation(np.unique(tracks)), [REFERENCE_TRACKS])
        reference = driftguard.Reference.build(*frames(chosen))
        results.append([reference.check(*frames(others[:count])) for count in BATCH_TRACKS])
    return [f"{REFERENCE_TRACKS} traffic tracks", *map(rates, zip(*results, strict=True)), ""]


def main() -> None:
    parser = argument_parser(__doc__)
    add_cache_option(parser)
    parser.add_argument("--trials", type=int, default=1000)
    options = parser.parse_args()
    method = METHODS["driftguard"]()

    def rows() -> Iterator[list[str]]:
        features = partial(paper_features, method, options.data, options.cache)
        pool = method.join([features("cifar10-reference"), features("cifar10-test")])
        for size in REFERENCE_SIZES:
            yield independent(pool, size, options.trials)
        name = "real/traffic-tracks"
        frames = features_of(method, name, partial(load_images, options.data, name), options.cache)
        tracks = pd.read_parquet(source(options.data, name), columns=["track"])["track"]
        yield by_track(frames, pd.factorize(tracks)[0], options.trials)

    chance = (binom.ppf(0.99, options.trials, alpha) / options.trials for alpha in ALPHAS)
    print_table(
        f"Share of p-values at or under {' / '.join(map(str, ALPHAS))}; {options.trials} trials. "
        f"An exact test stays within {' / '.join(map('{:.3f}'.format, chance))} in 99 of 100 cells",
        ["Reference", *(f"Batches of {count}" for count in BATCH_SIZES)],
        rows(),
    )


if __name__ == "__main__":
    main()
