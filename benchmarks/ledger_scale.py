"""Time and memory to find 1,000 new images in date folders, with a million in the ledger."""

import multiprocessing
import os
import resource
import statistics
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import update

import driftguard
from benchmarks.data import argument_parser, source
from driftguard.images.finding import find_images
from driftguard.monitoring.config.file import load_config
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.schema import ImageRow
from driftguard.monitoring.monitor_pass import MonitorPass
from driftguard.monitoring.run import run_monitor
from driftguard.monitoring.sources.arrivals import Feed
from driftguard.monitoring.sources.intake import Intake

CONFIG = """
[monitors.line]
source = "incoming"
reference = "line.ref"
window = 500
date_folders = "%Y/%m/%d"
retention = "never"
"""
NEW_IMAGES = 1000
TRIALS = 5
NOW = datetime(2026, 3, 2, 23, tzinfo=UTC)


def link_files(folder: Path, day: datetime, originals: list[Path], count: int, name: str) -> None:
    """Hard links: real files to list, which take no room."""
    (target := folder / f"incoming/{day:%Y/%m/%d}").mkdir(parents=True, exist_ok=True)
    for index in range(count):
        os.link(originals[index % len(originals)], f"{target}/{name}-{index}.png")


def prepare(folder: Path, data: Path, images: int, days: int) -> None:
    (folder / "originals").mkdir()
    (folder / "incoming").mkdir()
    originals = []
    for index, item in enumerate(find_images(source(data, "paper/cifar10-test"))):
        originals.append(path := folder / f"originals/{index}.png")
        path.write_bytes(item.read())
    driftguard.Reference.build(originals[:300]).save(folder / "line.ref")
    (folder / "m.toml").write_text(CONFIG)
    config = load_config(folder / "m.toml")
    with MonitorPass(config, "line", now=NOW - timedelta(minutes=5)) as steps:
        steps.pull()
        steps.judge()

    # The past goes in as a monitor takes images that its sample leaves out: without scores.
    monitor = config.monitor("line")
    with Ledger(config.ledger) as ledger:
        for age in reversed(range(days)):
            day = NOW.replace(hour=0) - timedelta(days=age)
            link_files(folder, day, originals, images // days, "old")
            arrivals = Feed(monitor, NOW).arrivals(day, day + timedelta(days=1))
            Intake(ledger, monitor, day, backfill=False).take_unscored(list(arrivals))
            with ledger.begin() as session:
                waiting = update(ImageRow).filter_by(monitor="line", window_number=None)
                session.execute(waiting.values(window_number=-age))
    link_files(folder, NOW, originals[300:], NEW_IMAGES, "new")


def measure(folder: Path) -> None:
    config = load_config(folder / "m.toml")

    def find(now: datetime) -> tuple[float, float]:
        wall, cpu = time.perf_counter(), time.process_time()
        with MonitorPass(config, "line", now=now) as steps:
            assert steps.pull() == NEW_IMAGES
        return time.perf_counter() - wall, time.process_time() - cpu

    def show(what: str, wall: float, cpu: float) -> None:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # KiB on Linux
        print(f"{what}: {wall:.2f} s ({cpu:.2f} s of CPU), peak memory so far {peak:.2f} GiB")

    trials = zip(*(find(NOW) for _ in range(TRIALS)), strict=True)
    show(f"Finding {NEW_IMAGES:,} new images, median of {TRIALS}", *map(statistics.median, trials))
    show("The same in the daily full scan", *find(NOW + timedelta(days=1)))

    wall, cpu = time.perf_counter(), time.process_time()
    outcome = run_monitor(config, "line", now=NOW)
    assert (outcome.n_taken, outcome.error, outcome.warnings) == (NEW_IMAGES, None, []), outcome
    show("A whole pass, with imports", time.perf_counter() - wall, time.process_time() - cpu)
    print(f"The ledger has {Path(config.ledger).stat().st_size / 2**20:.0f} MiB")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--images", type=int, default=1_000_000)
    parser.add_argument("--days", type=int, default=100)
    options = parser.parse_args()
    print(f"{options.images:,} files in {options.days} day folders, all in a SQLite ledger")
    with TemporaryDirectory() as scratch:
        # In another process, so that its memory and imports do not count.
        arguments = Path(scratch), options.data, options.images, options.days
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(prepare, arguments)
        measure(Path(scratch))


if __name__ == "__main__":
    main()
