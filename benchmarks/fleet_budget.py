"""False alerts of whole fleets, in which every segment has a reference of its own.

Real scores can be followed only at a budget loose enough to count alerts. At the default, a model
stands in for them, to test the alert rule. It takes p-values to be exact, which `far_tail` checks.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.signal import lfilter
from scipy.special import log_ndtr, ndtr, ndtri

import driftguard
from benchmarks.budget import Camera
from benchmarks.data import argument_parser, load_images, print_table
from driftguard.features.scores import Scores
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.windows.evidence import LATEST_WINDOWS_WEIGHT, AlertRule, Evidence
from driftguard.monitoring.windows.sequential import MAX_WINDOWS_TOGETHER
from driftguard.monitoring.windows.watch import Watch, WatchState

BUDGET, LOOSEST_BUDGET = 1000, 10
REFERENCE_SIZE, WINDOW = 300, 50
SIZES = ((1000, 20), (300, 50), (300, 150), (300, 500))  # of a reference and of its windows
FLEETS = (1, 30, 1000)
SEGMENTS_AT_ONCE = 5000


def real_alerts(pool: Scores, segments: int, windows: int, rng: np.random.Generator) -> list[str]:
    monitor, opened, p_values = Monitor.model_construct(false_alert_every=LOOSEST_BUDGET), 0, []
    for _ in range(segments):
        camera = Camera.draw(pool, REFERENCE_SIZE, rng)
        watch, state = Watch(camera.reference, monitor, segments), WatchState()
        for rows in rng.permutation(camera.others)[: windows * WINDOW].reshape(-1, WINDOW):
            step = watch.step(state, pool[rows])
            state = step.state
            opened += sum(news.event == "opened" for news in step.news)
            p_values.append(step.result.p_value)
    small = (f"{np.sum(np.array(p_values) <= p)} of {p * len(p_values):g}" for p in (1e-3, 1e-4))
    return [
        f"{segments}",
        f"{len(p_values):,}",
        f"{opened} of {windows / LOOSEST_BUDGET:g}",
        *small,
    ]


def modelled_windows(
    reference: int, window: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Normal scores (segments, BUDGET) of single windows, and of the latest ones together.

    Each is a difference of means, in which the held-out half's error repeats.
    """
    joined = min(MAX_WINDOWS_TOGETHER, -(-reference // window))
    shared = rng.standard_normal((SEGMENTS_AT_ONCE, 1), np.float32) * (2 / reference) ** 0.5
    own = rng.standard_normal((SEGMENTS_AT_ONCE, BUDGET), np.float32) / window**0.5
    latest = np.convolve(own.ravel(), np.full(joined, 1 / joined, np.float32))[: own.size]
    singly = (shared + own) / (2 / reference + 1 / window) ** 0.5
    together = (shared + latest.reshape(own.shape)) / (2 / reference + 1 / window / joined) ** 0.5
    return singly, together if joined > 1 else np.zeros_like(own)


def modelled_alerts(rule: AlertRule, singly: np.ndarray, together: np.ndarray) -> int:
    """Only segments that come near some ground are followed window by window."""
    faint = together >= -ndtri(rule.faint_p_value)
    near = faint.any(axis=1) | (singly.max(axis=1) >= -ndtri(np.exp(-rule.persistent_level)))
    singly, faint = singly[near], faint[near]
    surprises = -log_ndtr(-singly)
    levels = lfilter([LATEST_WINDOWS_WEIGHT], [1, LATEST_WINDOWS_WEIGHT - 1], surprises)
    meets = faint | (levels >= rule.persistent_level) | (surprises >= -np.log(rule.gross_p_value))
    opened = 0
    for row in np.flatnonzero(meets.any(axis=1)):
        before = Evidence()
        for p_value, decisive in zip(ndtr(-singly[row]).tolist(), faint[row].tolist(), strict=True):
            after = rule.update(before, p_value)
            if decisive and after.suspect and not after.alerting:
                after = replace(after, alerting=True, faint=True)
            opened += after.alerting and not before.alerting
            before = after
    return opened


def modelled_rows(fleets: int, rng: np.random.Generator) -> Iterator[list[str]]:
    for reference, window in SIZES:
        cells = []
        for size in FLEETS:
            rule, rounds = AlertRule.for_budget(BUDGET, size), -(-fleets * size // SEGMENTS_AT_ONCE)
            draws = (modelled_windows(reference, window, rng) for _ in range(rounds))
            opened = sum(modelled_alerts(rule, *scores) for scores in draws)
            cells.append(f"{opened * size / (rounds * SEGMENTS_AT_ONCE):.2f}")
        yield [f"{reference:,} and {window}", *cells]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--fleets", type=int, default=200, help="of each size, at least")
    parser.add_argument("--segments", type=int, default=100)
    parser.add_argument("--windows", type=int, default=90, help="for each segment")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    print_table(
        f"Modelled: alerts of a fleet in {BUDGET:,} windows of each segment; the budget is 1",
        ["Reference and window", *(f"{size:,} segments" for size in FLEETS)],
        modelled_rows(options.fleets, rng),
    )
    parts = (load_images(options.data, f"paper/cifar10-{part}") for part in ("reference", "test"))
    images = [image for part in parts for image in part]
    pool = driftguard.score(images, driftguard.Settings(keep_pixels=False))
    print_table(
        f"Real scores, with false_alert_every = {LOOSEST_BUDGET}: seen, of those allowed",
        ["Segments", "Windows", "Alerts", "p at most 0.001", "p at most 0.0001"],
        [real_alerts(pool, options.segments, options.windows, rng)],
    )


if __name__ == "__main__":
    main()
