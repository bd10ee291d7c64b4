"""Whole passes over fleets of cameras: healthy, and all broken at once.

Each camera has a reference file of its own and brings one window. Each pass runs in a new process,
at the default settings, and is timed once everything has been imported.
"""

import importlib
import json
import multiprocessing
import os
import threading
import time
import zipfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from PIL import Image, ImageFilter
from sqlalchemy import event, select, update

import driftguard
from benchmarks.data import argument_parser, print_table
from benchmarks.timing import write_photos
from driftguard.monitoring.config.file import load_config
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.schema import VersionRow, WindowRow
from driftguard.monitoring.run import run_monitor
from driftguard.pipeline.demo.camera import Camera
from driftguard.reference.file import MANIFEST

REFERENCE, WINDOW, WINDOWS = 240, 24, 4
BLUR = 3
CONFIG = """
[monitors.fleet]
source = "incoming"
pattern = "{{segment}}/**"
reference = "references/{{segment}}.ref"
window = {window}
alerts = ["{webhook}"]
"""
IMPORTED = (
    "apprise",
    "driftguard.reference.reference",
    "driftguard.rendering.report",
    "driftguard.reporting.panels",
)


@dataclass(frozen=True)
class Footage:
    reference: Path
    healthy: list[list[Path]]
    blurred: list[Path]


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_bytes: int  # with its workers
    paged: int
    first_verdict: float  # by the wall clock


def prepare(kind: str, data: Path, folder: Path) -> Footage:
    count = REFERENCE + WINDOWS * WINDOW
    if kind == "photographs":
        files = write_photos(data, folder / "frames")[:count]
    else:
        camera, start = Camera("china.jpg", (20, 20), 480, seed=0), datetime(2026, 3, 2, tzinfo=UTC)
        camera.record(folder / "frames", start, timedelta(minutes=12 * count), count, None)
        files = sorted((folder / "frames").iterdir())
    reference = driftguard.Reference.build(files[:REFERENCE], ordered=kind == "camera")
    reference.save(folder / "one.ref")
    *healthy, last = (files[at : at + WINDOW] for at in range(REFERENCE, count, WINDOW))
    for file in last:
        Image.open(file).convert("RGB").filter(ImageFilter.GaussianBlur(BLUR)).save(file)
    return Footage(folder / "one.ref", healthy, last)


def copy_reference(original: Path, copy: Path, number: int) -> None:
    """With another date, so that no two cameras share a file, or anything cached by its hash."""
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(copy, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name == MANIFEST:
                created = datetime.fromtimestamp(1.7e9 + number, UTC).isoformat()
                content = json.dumps(json.loads(content) | {"created": created}).encode()
            target.writestr(name, content)


def timed_pass(path: Path) -> Timed:
    for module in IMPORTED:
        importlib.import_module(module)
    verdicts, peak, done = [], [0], threading.Event()
    event.listen(WindowRow, "after_insert", lambda *_: verdicts.append(time.time()))

    def watch_memory() -> None:
        this = psutil.Process()
        while not done.wait(1):
            with suppress(psutil.Error):
                family = (this, *this.children(recursive=True))
                peak.append(sum(each.memory_full_info().pss for each in family))

    threading.Thread(target=watch_memory, daemon=True).start()
    start = time.perf_counter()
    outcome = run_monitor(load_config(path), "fleet")
    seconds = time.perf_counter() - start
    done.set()
    assert not outcome.error and not outcome.warnings, (outcome.error, outcome.warnings)
    paged = sum(change.severity == "page" for change in outcome.incidents)
    return Timed(seconds, max(peak), paged, min(verdicts))


def skip_trials_of_sight(path: Path) -> None:
    """A monitor tries each new reference once, over its first passes. These are all alike."""
    with Ledger(load_config(path).ledger) as ledger, ledger.begin() as session:
        tried = session.scalar(select(VersionRow).where(VersionRow.sight_tried_with.is_not(None)))
        session.execute(update(VersionRow).values(sight_tried_with=tried.sight_tried_with))


def passes(footage: Footage, folder: Path, cameras: int, webhook: str, broken: bool) -> list[Timed]:
    """A healthy pass and perhaps a broken one, after a first that takes the references in."""
    (folder / "references").mkdir(parents=True)
    (path := folder / "monitors.toml").write_text(CONFIG.format(window=WINDOW, webhook=webhook))
    for number in range(cameras):
        copy_reference(footage.reference, folder / f"references/cam{number}.ref", number)
        (folder / f"incoming/cam{number}").mkdir(parents=True)
    timed = []
    for window in [*footage.healthy[:2], *[footage.blurred] * broken]:
        for number in range(cameras):
            for file in window:
                os.link(file, folder / f"incoming/cam{number}/{file.name}")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            timed.append(process.submit(timed_pass, path).result())
        skip_trials_of_sight(path)
    return timed[1:]


@contextmanager
def listening(arrivals: list[float]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            arrivals.append(time.time())
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"json://127.0.0.1:{server.server_port}/"
        server.shutdown()


def row(footage: Footage, scratch: str, cameras: int, broken: bool) -> list[str]:
    arrivals: list[float] = []
    with TemporaryDirectory(dir=scratch) as folder, listening(arrivals) as webhook:
        healthy, *faulty = passes(footage, Path(folder), cameras, webhook, broken)
    cells = [f"{cameras:,}", f"{healthy.seconds:.1f}", f"{healthy.peak_bytes / 1e9:.2f}"]
    cells.append(str(healthy.paged))
    for each in faulty:
        waits = [at - each.first_verdict for at in arrivals if at > each.first_verdict]
        cells += [f"{each.seconds:.1f}", f"{each.seconds / healthy.seconds:.2f}"]
        cells += [f"{each.peak_bytes / 1e9:.2f}", str(each.paged), str(len(waits))]
        cells.append(f"{min(waits):.1f}" if waits else "never")
    return cells


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--kind", choices=["photographs", "camera"], default="photographs")
    parser.add_argument("--broken", type=int, nargs="*", default=[30, 300], help="fleet sizes")
    parser.add_argument("--healthy", type=int, nargs="*", default=[100, 1000], help="fleet sizes")
    options = parser.parse_args()
    header = ["Cameras", "Healthy, s", "GB", "False pages"]
    broken = ["All broken, s", "Ratio", "GB", "Pages", "Messages", "First after, s"]
    with TemporaryDirectory() as scratch:
        footage = prepare(options.kind, options.data, Path(scratch))
        rows = (row(footage, scratch, size, True) for size in options.broken)
        print_table(f"All broken at once: {options.kind}", header + broken, rows)
        rows = (row(footage, scratch, size, False) for size in options.healthy)
        print_table(f"Healthy: {options.kind}", header, rows)


if __name__ == "__main__":
    main()
