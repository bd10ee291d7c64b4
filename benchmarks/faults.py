"""The share of small batches that are flagged, for mild camera faults on full-size images."""

from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.camera_faults import MILD
from benchmarks.data import argument_parser, load_images, print_table
from benchmarks.methods import METHODS, add_method_options, features_of

SETS = ("photos", "solar-mono", "products-catalogue")
REFERENCE_ROWS, BATCH_ROWS = slice(250), slice(250, 400)
BATCH, ALPHA = 20, 0.05
NO_FAULT = "no fault"

_loaded = lru_cache(maxsize=1)(load_images)


def fault_features(
    method: Any, data: Path, cache: Path | None, name: str, fault: str | None
) -> Any:
    """Of the rows that batches come from or, with no `fault` named, of the reference."""

    def images():
        chosen = _loaded(data, f"real/{name}")[REFERENCE_ROWS if fault is None else BATCH_ROWS]
        return [MILD[fault](image) for image in chosen] if fault in MILD else chosen

    return features_of(method, f"faults {name} {fault}", images, cache)


def flagged(method: Any, data: Path, cache: Path | None, batches: int) -> pd.DataFrame:
    """Indexed by variant and set, with a column for each fault."""

    def records() -> Iterator[dict[str, Any]]:
        for name in SETS:
            features = partial(fault_features, method, data, cache, name)
            detector = method.fit(features(None))
            for fault in (*MILD, NO_FAULT):
                rng, pool = np.random.default_rng(0), features(fault)
                for _ in range(batches):
                    batch = pool[rng.choice(len(pool), BATCH, replace=False)]
                    for variant, flag in detector.flags(batch, ALPHA).items():
                        yield {"variant": variant, "set": name, "fault": fault, "flag": flag}

    shares = pd.DataFrame(records()).pivot_table("flag", ["variant", "set"], "fault")
    return shares.assign(mean=shares[list(MILD)].mean(axis=1))[[*MILD, "mean", NO_FAULT]]


def main() -> None:
    parser = argument_parser(__doc__)
    add_method_options(parser)
    parser.add_argument("--batches", type=int, default=100)
    options = parser.parse_args()

    def rows() -> Iterator[list[str]]:
        for name in options.methods:
            shares = flagged(METHODS[name](), options.data, options.cache, options.batches)
            for variant, means in shares.groupby("variant").mean().iterrows():
                yield [name + variant, *map("{:.2f}".format, means)]
            for image_set, of_set in shares.loc[""].iterrows():
                yield [f"{name} on {image_set}", *map("{:.2f}".format, of_set)]

    print_table(
        f"Share flagged at alpha {ALPHA}; {options.batches} batches of {BATCH} a set and fault",
        ["Method", *MILD, "mean", NO_FAULT],
        rows(),
    )


if __name__ == "__main__":
    main()
