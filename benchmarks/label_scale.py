"""Time and memory to join a million labels, and how long a pass beside it would wait."""

import argparse
import os
import random
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import insert

from benchmarks.data import print_table
from driftguard.monitoring.config.file import load_config
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.queries import lock_labels, monitor_row
from driftguard.monitoring.ledger.schema import ClassesRow, ImageRow, WindowRow

CONFIG = '[monitors.line]\nsource = "incoming"\nreference = "line.ref"\nwindow = 500\n'
WINDOW, CLASSES = 500, [f"class-{index}" for index in range(10)]


def fill(ledger: Ledger, count: int) -> None:
    now = datetime.now(UTC)
    shared = {"monitor": "line", "segment": "", "backfill": False}
    image = shared | {"key": b"", "time": now, "arrived": now, "predicted": CLASSES[0]}
    window = shared | {"start_time": now, "end_time": now, "judged": now, "result": {}}
    window |= dict.fromkeys(("consecutive", "alerting", "healthy"), False)
    window |= {"reference_version": 1, "n_files": WINDOW, "evidence": 0, "classes_key": b"1"}
    with ledger.begin() as session:
        monitor_row(session, "line")
        session.add(ClassesRow(key=b"1", names=CLASSES))
        for number in range(1, count // WINDOW + 1):
            session.add(WindowRow(**window, number=number))
            ids = (f"request-{(number - 1) * WINDOW + row}" for row in range(WINDOW))
            rows = [image | {"name": i, "logged_id": i, "window_number": number} for i in ids]
            session.connection().execute(insert(ImageRow), rows)


def measure(ledger: Ledger, config: Path, prefix: str, count: int) -> list[str]:
    with (table := config.with_name("labels.csv")).open("w") as file:
        file.write("id,label\n")
        for row in random.Random(0).sample(range(count), count):
            file.write(f"{prefix}-{row},{row % len(CLASSES)}\n")
    command = [sys.executable, "-m", "driftguard", "labels", config, table]
    start, wait = time.perf_counter(), 0.0
    process = subprocess.Popen(command, stdout=sys.stderr)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        asked = time.perf_counter()
        with ledger.begin() as session:
            lock_labels(session, "line")
        wait = max(wait, time.perf_counter() - asked)
        time.sleep(0.2)
    process.returncode, usage = ended[1:]
    seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime, wait
    return [*(f"{each:.1f} s" for each in seconds), f"{usage.ru_maxrss / 1024:.0f} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1_000_000)
    parser.add_argument("--ledger", default="ledger.db", help="or an empty database's URL")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        (config := Path(folder, "m.toml")).write_text(f'ledger = "{options.ledger}"\n{CONFIG}')
        with Ledger(load_config(config).ledger) as ledger:
            fill(ledger, options.images)
            print_table(
                f"{options.images:,} labels in shuffled order, and as many images",
                ["Labels", "Time", "CPU time", "Longest wait of a pass", "Memory"],
                (
                    [name, *measure(ledger, config, prefix, options.images)]
                    for name, prefix in (("Of judged images", "request"), ("All early", "later"))
                ),
            )


if __name__ == "__main__":
    main()
