"""Shifts that really happened, whole and mixed into clean batches."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.data import argument_parser, load_images, print_table
from benchmarks.faults import NO_FAULT, fault_features
from benchmarks.methods import METHODS, add_method_options, features_of

SHIFTS = [
    ("solar-mono", "solar-poly"),
    ("solar-mono", "solar-mono-defect"),
    ("products-catalogue", "products-webcam"),
]
SHARES = (1.0, 0.3, 0.1)
BATCH, ALPHA = 50, 0.05


def main() -> None:
    parser = argument_parser(__doc__)
    add_method_options(parser)
    parser.add_argument("--batches", type=int, default=100)
    options = parser.parse_args()

    def shares_flagged(method, home: str, other: str) -> Iterator[pd.Series]:
        at_home = partial(fault_features, method, options.data, options.cache, home)
        detector, clean = method.fit(at_home(None)), at_home(NO_FAULT)
        images = partial(load_images, options.data, f"real/{other}")
        shifted = features_of(method, other, images, options.cache)
        rng = np.random.default_rng(0)
        for count in (round(share * BATCH) for share in SHARES):
            parts = ((shifted, count), (clean, BATCH - count))
            batches = (
                method.join([pool[rng.choice(len(pool), n, replace=False)] for pool, n in parts])
                for _ in range(options.batches)
            )
            yield pd.DataFrame(detector.flags(batch, ALPHA) for batch in batches).mean()

    def rows() -> Iterator[list[str]]:
        for name in options.methods:
            method = METHODS[name]()
            columns = [pd.DataFrame(shares_flagged(method, *shift)) for shift in SHIFTS]
            for variant in columns[0]:
                cells = (" / ".join(map("{:.2f}".format, column[variant])) for column in columns)
                yield [name + variant, *cells]

    print_table(
        f"Share flagged at alpha {ALPHA} when {' / '.join(f'{share:.0%}' for share in SHARES)} of "
        f"a batch has shifted; {options.batches} batches of {BATCH}",
        ["Method", *(f"{home} → {other}" for home, other in SHIFTS)],
        rows(),
    )


if __name__ == "__main__":
    main()
