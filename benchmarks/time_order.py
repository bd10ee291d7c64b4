"""Consecutive windows of one camera, against a reference of its first stretch."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

import driftguard
from benchmarks import fixed_camera
from benchmarks.camera_faults import VISIBLE
from benchmarks.data import argument_parser, load_images, print_table
from benchmarks.methods import METHODS, Images, add_cache_option, features_of

WINDOW, ALPHA = 50, 0.01
REFERENCE_FRAMES = 4 * fixed_camera.FRAMES_PER_DAY
FAULTY_WINDOWS = 8


def verdicts(
    name: str, frames: Callable[[], Images], split: int, features: Callable
) -> dict[str, list[bool]]:
    healthy = features(f"{name} in order", frames)
    reference = driftguard.Reference.build(healthy[:split], ordered=True)

    def flagged(scores: driftguard.Scores, **options: bool) -> list[bool]:
        starts = range(0, len(scores) - WINDOW + 1, WINDOW)
        results = (
            reference.check(scores[at : at + WINDOW], alpha=ALPHA, **options) for at in starts
        )
        return [result.status == "drift" for result in results]

    def faulty(fault: str) -> Images:
        starts = np.linspace(split, len(healthy) - WINDOW, FAULTY_WINDOWS).astype(int)
        return [VISIBLE[fault](frame) for at in starts for frame in frames()[at : at + WINDOW]]

    return {
        "healthy, as if shuffled": flagged(healthy[split:], consecutive=False),
        "healthy": flagged(healthy[split:]),
        **{
            fault: flagged(features(f"{name} {fault}", partial(faulty, fault))) for fault in VISIBLE
        },
    }


def main() -> None:
    parser = argument_parser(__doc__)
    add_cache_option(parser)
    parser.add_argument("--seeds", nargs="+", type=int, default=[10, 11, 12], help="one a camera")
    parser.add_argument("--days", type=int, default=10, help="after the reference")
    options = parser.parse_args()
    features = partial(features_of, METHODS["driftguard"](), folder=options.cache)
    load = cache(partial(load_images, options.data))
    count = REFERENCE_FRAMES + options.days * fixed_camera.FRAMES_PER_DAY

    def camera(seed: int) -> Images:
        products = load("real/products-catalogue")[seed * fixed_camera.PRODUCTS :]
        return list(fixed_camera.frames(load("real/photos")[seed], products, count, seed))

    def row(label: str, runs: list[dict[str, list[bool]]]) -> list[str]:
        flags = {case: np.concatenate([run[case] for run in runs]) for case in runs[0]}
        flags["all faults"] = np.concatenate([flags[fault] for fault in VISIBLE])
        return [label, *(f"{case.sum()} of {len(case)}" for case in flags.values())]

    def rows() -> Iterator[list[str]]:
        cameras = [
            verdicts(
                f"camera {seed} {count}", cache(partial(camera, seed)), REFERENCE_FRAMES, features
            )
            for seed in options.seeds
        ]
        yield row(f"{len(cameras)} simulated cameras", cameras)
        tracks = partial(load, "real/traffic-tracks")
        yield row("traffic tracks", [verdicts("tracks", tracks, len(tracks()) // 2, features)])

    print_table(
        f"Windows of {WINDOW} flagged at alpha {ALPHA}",
        ["Source", "healthy, as if shuffled", "healthy", *VISIBLE, "all faults"],
        rows(),
    )


if __name__ == "__main__":
    main()
