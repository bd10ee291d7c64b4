"""P-values under 0.001, which come from importance sampling, against millions of permutations.

Each table pools a healthy batch with a reference, so that any draw from it is a healthy batch.
"""

import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata

import driftguard
from benchmarks.camera_faults import blur, gain, noise
from benchmarks.data import argument_parser, load_images, print_table, source
from driftguard.features.scores import Scores
from driftguard.reference.criteria import Criteria
from driftguard.stats.comparison import Comparison
from driftguard.stats.far_tail import weighted_draws
from driftguard.stats.permutation import (
    DRAWS_BEYOND_ALPHA,
    counted,
    importance_sampled,
    permutation_test,
    weights_of,
)

FLEET_ALPHA, DEFAULT_ALPHA = 1e-7, 1e-4  # of the gross ground, for 1,000 segments and for one
COUNTABLE_ALPHAS, DEEP_ALPHAS = (1e-4, 1e-5), (1e-7, 1e-12)
STRATA, PER_STRATUM = (0, 1e-5, 1e-4, 1e-3, 1e-2), 40
DEEP_DRAWS = 96  # for each test
AT_ONCE = 2000
MILD_WINDOW, MILD_BATCHES = 50, 80


def scored(images: list) -> Scores:
    return driftguard.score(images, driftguard.Settings(keep_pixels=False))


def compared(reference: driftguard.Reference, batch: Scores) -> Comparison:
    return reference.judge.trial(batch, Criteria(consecutive=False)).comparison


def tables(data: Path) -> Iterator[tuple[str, Comparison]]:
    def table(pool: Scores, reference: int, batch: int) -> Comparison:
        return compared(driftguard.Reference.build(pool[:reference]), pool[-batch:])

    digits = scored(load_images(data, "paper/svhn-test")[:350])
    yield "SVHN, 300 and 50", table(digits, 300, 50)
    yield "SVHN, 300 and 5", table(digits, 300, 5)
    yield "SVHN, 40 and 80", table(digits, 40, 80)
    alike = scored(load_images(data, "paper/mnist-test")[:220])
    yield "MNIST (ties), 200 and 20", table(alike, 200, 20)
    strays = Scores.concat([digits[:150], alike[:8], digits[150:]])
    yield "SVHN with 8 of MNIST (heavy tails), 300 and 10", table(strays, 300, 10)
    name = "real/traffic-tracks"
    tracks = pd.factorize(pd.read_parquet(source(data, name), columns=["track"])["track"])[0]
    rows = np.argsort(tracks, kind="stable")[: 8 * 115]
    frames = load_images(data, name)
    clips = scored([frames[row] for row in rows]).with_column("group", [*map(str, tracks[rows])])
    yield "Traffic tracks (groups), 100 and 15", table(clips, 8 * 100, 8 * 15)


def fair_draws(table: Comparison, seed: int) -> np.ndarray:
    luck = np.random.default_rng(seed).random((AT_ONCE, table.population))
    size = len(table.observed)
    return np.ascontiguousarray(np.argpartition(luck, size)[:, :size])


def brute_force(table: Comparison, permutations: int) -> np.ndarray:
    """Every draw's p-value, by its rank in the weighted mean of its tests' 1 / p."""
    chunks = (table.statistics(fair_draws(table, s)) for s in range(permutations // AT_ONCE))
    columns = np.vstack([chunk.astype(np.float32) for chunk in chunks]).T
    weighted = zip(weights_of(table.names), columns, strict=True)
    combined = sum(weight / rankdata(-column, "max") for weight, column in weighted)
    return rankdata(-combined, "max") / len(combined)


def against_brute_force(table: Comparison, permutations: int, rng: np.random.Generator) -> list:
    """On a sample of the most extreme draws, each standing for its share of them."""
    exact, rows = brute_force(table, permutations), []
    for low, high in pairwise(STRATA):
        stratum = np.flatnonzero((low < exact) & (exact <= high))
        chosen = rng.permutation(stratum)[:PER_STRATUM]
        for draw in chosen:
            table.observed = fair_draws(table, draw // AT_ONCE)[draw % AT_ONCE]
            start = time.process_time()
            found = permutation_test(table, FLEET_ALPHA, weights_of(table.names), int(draw))
            share = len(stratum) / len(chosen) / len(exact)
            rows.append((found.p_value, exact[draw], share, time.process_time() - start))
    p_values, brute, shares, seconds = np.transpose(rows)
    far = brute <= 1e-4
    return [
        "{:.1f} ({:.1f} to {:.1f})".format(*np.quantile((p_values / brute)[far], [0.5, 0.1, 0.9])),
        *(f"{shares[p_values <= alpha].sum() / alpha:.2f}" for alpha in COUNTABLE_ALPHAS),
        f"{1000 * np.median(seconds[far]):.0f} ms",
    ]


def deep_rates(table: Comparison, rng: np.random.Generator) -> list[str]:
    """Too rare to count, so the healthy batches are themselves tilted and weighted.

    The tests' rates are added, which counts twice the batches that pass two.
    """
    weights, rates = weights_of(table.names), np.zeros(len(DEEP_ALPHAS))
    for test, share in enumerate(weights / weights.sum()):
        subsets, chances = weighted_draws(table.levers(test), table.observed, rng)
        for draw in 1 + rng.choice(len(subsets) - 1, DEEP_DRAWS, replace=False):
            table.observed = subsets[draw]
            p_value = importance_sampled(table, test, FLEET_ALPHA, int(rng.integers(2**62)))[0]
            passes = p_value / share <= np.array(DEEP_ALPHAS)
            rates += passes * chances[draw] * len(subsets) / DEEP_DRAWS
    return [f"{ratio:.2f}" for ratio in rates / DEEP_ALPHAS]


def mild_faults(data: Path, rng: np.random.Generator) -> Iterator[list[str]]:
    """Each rises in strength from batch to batch, through the range where detection is in doubt."""
    images = load_images(data, "paper/cifar10-test")
    pool = scored(images)
    faults = {
        "Blur of 0.3 to 0.45 pixels": lambda i, at, _: blur(i, 0.3 + 0.15 * at),
        "Light times 0.95 to 0.75": lambda i, at, _: gain(i, 0.95 - 0.2 * at),
        "Noise of sd 10 in 2 to 12 images": lambda i, at, n: noise(i, 10) if n < 2 + 10 * at else i,
    }
    for name, fault in faults.items():
        caught = []
        for number, strength in enumerate(np.linspace(0, 1, MILD_BATCHES).tolist()):
            if number % 8 == 0:
                rows, others = np.split(rng.permutation(len(pool)), [300])
                reference = driftguard.Reference.build(pool[rows])
            chosen = rng.choice(others, MILD_WINDOW, replace=False)
            batch = scored([fault(images[row], strength, n) for n, row in enumerate(chosen)])
            table = compared(reference, batch)
            weights, most = weights_of(table.names), round(DRAWS_BEYOND_ALPHA / DEFAULT_ALPHA)
            brute = counted(table, DEFAULT_ALPHA, weights, most)[0].p_value
            p_value = permutation_test(table, FLEET_ALPHA, weights, number).p_value
            caught.append(
                [brute <= DEFAULT_ALPHA, p_value <= DEFAULT_ALPHA, p_value <= FLEET_ALPHA]
            )
        yield [name, *map(str, np.sum(caught, axis=0))]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--permutations", type=int, default=2_000_000)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    rates = [f"Rate at {alpha:g}" for alpha in (*COUNTABLE_ALPHAS, *DEEP_ALPHAS)]
    print_table(
        "Rates of false alarms are over alpha. Ratios and times are of p-values under 0.0001",
        ["Reference and batch", "Over brute force (10% to 90%)", *rates[:2], "CPU", *rates[2:]],
        (
            [name, *against_brute_force(table, options.permutations, rng), *deep_rates(table, rng)]
            for name, table in tables(options.data)
        ),
    )
    print_table(
        f"Of {MILD_BATCHES} batches of {MILD_WINDOW}, those that are caught",
        ["Fault", f"Brute force at {DEFAULT_ALPHA}", "Importance sampling", f"At {FLEET_ALPHA}"],
        mild_faults(options.data, rng),
    )


if __name__ == "__main__":
    main()
