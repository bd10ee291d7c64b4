"""Consecutive windows of the traffic tracks, against a reference of their first half."""

from collections.abc import Callable
from functools import partial

import numpy as np

import driftguard
from benchmarks.camera_faults import VISIBLE
from benchmarks.data import argument_parser, load_images, print_table
from benchmarks.methods import METHODS, Images, add_cache_option, features_of

WINDOW, ALPHA = 50, 0.01
FAULTY_WINDOWS = 8


def verdicts(frames: Images, features: Callable) -> dict[str, list[bool]]:
    healthy, split = features("tracks in order", lambda: frames), len(frames) // 2
    reference = driftguard.Reference.build(healthy[:split], ordered=True)

    def flagged(scores: driftguard.Scores, **options: bool) -> list[bool]:
        starts = range(0, len(scores) - WINDOW + 1, WINDOW)
        results = (
            reference.check(scores[at : at + WINDOW], alpha=ALPHA, **options) for at in starts
        )
        return [result.status == "drift" for result in results]

    def faulty(fault: str) -> Images:
        starts = np.linspace(split, len(healthy) - WINDOW, FAULTY_WINDOWS).astype(int)
        return [VISIBLE[fault](frame) for at in starts for frame in frames[at : at + WINDOW]]

    return {
        "healthy, as if shuffled": flagged(healthy[split:], consecutive=False),
        "healthy": flagged(healthy[split:]),
        **{
            fault: flagged(features(f"tracks {fault}", partial(faulty, fault))) for fault in VISIBLE
        },
    }


def main() -> None:
    parser = argument_parser(__doc__)
    add_cache_option(parser)
    options = parser.parse_args()
    features = partial(features_of, METHODS["driftguard"](), folder=options.cache)
    flags = verdicts(load_images(options.data, "real/traffic-tracks"), features)
    flags["all faults"] = [flag for fault in VISIBLE for flag in flags[fault]]
    print_table(
        f"Windows of {WINDOW} flagged at alpha {ALPHA}",
        list(flags),
        [[f"{sum(case)} of {len(case)}" for case in flags.values()]],
    )


if __name__ == "__main__":
    main()
