"""False alarms when the reference is scored in float32 and large batches in another precision."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import driftguard
from benchmarks.data import argument_parser, print_table
from benchmarks.false_alarms import ALPHAS, rates
from benchmarks.methods import add_cache_option, with_weights
from benchmarks.paper import paper_features

REFERENCE, BATCH = 3000, 1000
PRECISIONS = ("float32", "float16", "bfloat16")


def main() -> None:
    parser = argument_parser(__doc__)
    add_cache_option(parser)
    parser.add_argument("--sets", nargs="+", default=["cifar10", "mnist"])
    parser.add_argument("--trials", type=int, default=200)
    options = parser.parse_args()

    def pool(name: str, precision: str) -> driftguard.Scores:
        method = with_weights("uen-1", precision=precision)
        features = partial(paper_features, method, options.data, options.cache)
        scores: driftguard.Scores = method.join(
            [features(f"{name}-reference"), features(f"{name}-test")]
        )
        # Scores that state another precision are refused. This measures what that spares.
        return replace(scores, fingerprint=replace(scores.fingerprint, precision=None))

    def rows() -> Iterator[list[str]]:
        for name in options.sets:
            pools = [pool(name, precision) for precision in PRECISIONS]
            rng, results = np.random.default_rng(0), []
            for _ in range(options.trials):
                chosen, others = np.split(rng.permutation(len(pools[0])), [REFERENCE])
                reference = driftguard.Reference.build(pools[0][chosen])
                results.append([reference.check(scores[others[:BATCH]]) for scores in pools])
            yield [name, *map(rates, zip(*results, strict=True))]

    print_table(
        f"Share of p-values at or under {' / '.join(map(str, ALPHAS))}; {options.trials} batches "
        f"of {BATCH} against redrawn float32 references of {REFERENCE}",
        ["Images", *(f"Batch in {precision}" for precision in PRECISIONS)],
        rows(),
    )


if __name__ == "__main__":
    main()
