"""How long the console's pages take with 300 segments and 100,000 windows: [LEDGER_URL].

Two windows are really judged, one healthy and one blurred. The rest are copies of their rows.
"""

import subprocess
import sys
import time
import warnings
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
from sqlalchemy import insert, select, text

from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.schema import IncidentRow, SegmentRow, VersionRow, WindowRow
from tests.monitored_site import Site

SEGMENTS, WINDOWS, BROKEN, PAST_INCIDENTS, REQUESTS = 300, 100_000, 30, 3_000, 20
PAGES = (
    "/",
    "/segment?monitor=line&segment=camera-7",
    "/segment?monitor=line&segment=camera-7&before=30010",
    "/incidents/1",
    "/reports/line/000002.html",
    "/pictures/line/1/latest",
    "/api/fleet",
    "/api/segment?monitor=line&segment=camera-7",
    "/metrics",
)


def _multiply(ledger: Ledger) -> None:
    names, now = [f"camera-{number}" for number in range(SEGMENTS)], datetime.now(UTC)
    with ledger.begin() as session:

        def rows(table: type) -> list[dict]:
            return [dict(row) for row in session.execute(select(table.__table__)).mappings()]

        (segment,), (version,), (incident,) = rows(SegmentRow), rows(VersionRow), rows(IncidentRow)
        healthy, blurred = sorted(rows(WindowRow), key=lambda row: row["number"])
        session.execute(insert(SegmentRow), [segment | {"name": name} for name in names[1:]])
        session.execute(insert(VersionRow), [version | {"segment": name} for name in names[1:]])
        del incident["id"]
        over = [
            incident | {"segment": names[n % SEGMENTS], "closed": now}
            for n in range(PAST_INCIDENTS)
        ]
        still = [incident | {"segment": name} for name in names[1:BROKEN]]
        session.execute(insert(IncidentRow), over + still)
        windows = []
        for index in range(WINDOWS):
            is_broken = index % SEGMENTS < BROKEN and index >= WINDOWS - 10 * SEGMENTS
            end = now - timedelta(hours=(WINDOWS - index) // SEGMENTS)
            where = {"number": index + 3, "segment": names[index % SEGMENTS], "end_time": end}
            windows.append((blurred if is_broken else healthy) | where)
        session.execute(insert(WindowRow), windows)
        if ledger.engine.dialect.name == "postgresql":
            session.execute(text("ANALYZE"))  # as its autovacuum would have


def _time_pages(url: str) -> None:
    print("| Page | First, ms | Median | Slowest after the first | kB |\n|---|---|---|---|---|")
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        client.get("/health")  # which waits until it has started
        for path in PAGES:
            times = []
            for _ in range(REQUESTS):
                start = time.perf_counter()
                size = len(client.get(path).raise_for_status().content)
                times.append(1000 * (time.perf_counter() - start))
            figures = times[0], median(times), max(times[1:]), size / 1000
            print(f"| `{path}` | {' | '.join(f'{figure:.0f}' for figure in figures)} |")


def main() -> None:
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder:
        top = {"ledger": sys.argv[1]} if sys.argv[1:] else {}
        site = Site(Path(folder), top, ["camera-0"], window=20, interval="1h")
        for blur in (False, True):
            site.add(20, "camera-0", blur=blur)
            site.run()
        with Ledger(site.config.ledger) as ledger:
            _multiply(ledger)
        command = [sys.executable, "-m", "driftguard", "console", site.path, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as console:
            try:
                _time_pages(console.stdout.readline().split()[1])
            finally:
                console.terminate()


if __name__ == "__main__":
    main()
