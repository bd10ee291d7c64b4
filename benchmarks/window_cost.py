"""The CPU time of one segment's verdict in a large fleet, from loading its reference onwards."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import driftguard
from benchmarks import fixed_camera
from benchmarks.camera_faults import blur
from benchmarks.data import argument_parser, load_images, print_table
from driftguard.features.scores import Scores
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.windows.watch import Step, Watch, WatchState

SEGMENTS = 1000
WINDOW = 50
HEALTHY_WINDOWS, BLURRED_WINDOWS = 5, 3
BLUR_RADIUS = 2.5


class Segment(NamedTuple):
    reference: Path
    healthy: list[Scores]
    blurred: list[Scores]

    @classmethod
    def of(cls, images: Sequence[Image.Image], ordered: bool, file: Path) -> "Segment":
        """The last images make the windows."""
        first = len(images) - HEALTHY_WINDOWS * WINDOW
        reference = driftguard.Reference.build(images[:first], ordered=ordered)
        reference.save(file)
        windows = [images[start : start + WINDOW] for start in range(first, len(images), WINDOW)]
        blurred = [[blur(i, BLUR_RADIUS) for i in each] for each in windows[:BLURRED_WINDOWS]]
        return cls(file, [*map(reference.score, windows)], [*map(reference.score, blurred)])

    def step(self, state: WatchState, window: Scores) -> Step:
        watch = Watch(
            driftguard.Reference.load(self.reference), Monitor.model_construct(), SEGMENTS
        )
        return watch.step(state, window)

    def cases(self) -> dict[str, tuple[WatchState, Scores]]:
        past = WatchState()
        for window in self.healthy[:-1]:
            past = self.step(past, window).state
        broken = past
        for window in self.blurred[:-1]:
            broken = self.step(broken, window).state
        return {
            "Healthy": (past, self.healthy[-1]),
            "Blur begins": (past, self.blurred[0]),
            "Blur goes on": (broken, self.blurred[-1]),
        }


def segments(data: Path, folder: Path) -> dict[str, Segment]:
    products = load_images(data, "real/products-catalogue")
    count = 2 * fixed_camera.FRAMES_PER_DAY + HEALTHY_WINDOWS * WINDOW
    background = load_images(data, "real/photos")[0]
    frames = list(fixed_camera.frames(background, products, count, seed=0))
    return {
        "Independent images": Segment.of(products, False, folder / "independent.ref"),
        "A camera over time": Segment.of(frames, True, folder / "camera.ref"),
    }


def costs(segment: Segment, repeats: int) -> list[str]:
    cases = segment.cases().values()
    seconds, severities = np.empty((repeats, len(cases))), {}
    for repeat in range(repeats):
        for column, case in enumerate(cases):
            start = time.process_time()
            severities[column] = segment.step(*case).severity
            seconds[repeat, column] = time.process_time() - start
    medians = np.median(seconds, axis=0)
    return [
        f"{1000 * median:.0f} ms, {median / medians[0]:.2f} times, {severities[column]}"
        for column, median in enumerate(medians)
    ]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=15)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        found = segments(options.data, Path(folder))
        print_table(
            f"A window of {WINDOW} images, in one of {SEGMENTS:,} segments: cost and severity",
            ["Reference", "Healthy", "Blur begins", "Blur goes on"],
            ([name, *costs(segment, options.repeats)] for name, segment in found.items()),
        )


if __name__ == "__main__":
    main()
