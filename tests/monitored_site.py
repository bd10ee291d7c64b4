"""A folder with a configuration, a reference and a source, as a user would have it."""

import functools
import itertools
import os
import warnings
from datetime import UTC, datetime, timedelta

from sqlalchemy import text

from driftguard.monitoring.config.file import load_config
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.history import read_history
from driftguard.monitoring.monitor_pass import MonitorPass
from driftguard.monitoring.run import Steps, run_monitor
from driftguard.reference.reference import Reference
from tests.pictures import blurred, scenes

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)  # a Monday
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)


@functools.cache
def healthy_reference():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return Reference.build(scenes(120, seed=1))


class Site:
    """Keyword arguments are the monitor's keys; `top` holds those above all tables.

    All others are at their defaults, as a user's would be.
    """

    def __init__(self, folder, top=None, segments=(), **keys):
        self.folder, self.path = folder, folder / "monitors.toml"
        self.incoming, self.state = folder / "incoming", folder / "monitors-state"
        self.incoming.mkdir(parents=True, exist_ok=True)
        self._seeds = itertools.count(100)
        self._top = top or {}
        self._keys = {"source": "incoming", "window": 10}
        if segments:
            self._keys |= {"reference": "references/{segment}.ref", "pattern": "{segment}/**"}
            for segment in segments:
                healthy_reference().save(folder / "references" / f"{segment}.ref")
        else:
            self._keys["reference"] = "line.ref"
            healthy_reference().save(folder / "line.ref")
        self.configure(**keys)

    def configure(self, **keys):
        self._keys |= keys
        self.path.write_text(f"{_toml(self._top)}\n[monitors.line]\n{_toml(self._keys)}\n")

    @property
    def config(self):
        return load_config(self.path)

    def pictures(self, count, blur=False):
        images = scenes(count, seed=next(self._seeds))
        return [blurred(image) for image in images] if blur else images

    def add(self, count, folder="", blur=False, at=None):
        """New, distinct images; with `at`, modified a second apart from then on."""
        target, batch = self.incoming / folder, next(self._seeds)
        target.mkdir(parents=True, exist_ok=True)
        paths = [target / f"{batch}-{index}.png" for index in range(count)]
        for index, (path, image) in enumerate(zip(paths, self.pictures(count, blur), strict=True)):
            image.save(path, compress_level=1)
            if at:
                os.utime(path, (at.timestamp() + index,) * 2)
        return paths

    def run(self, now=None, **options):
        outcome = run_monitor(self.config, "line", now=now, **options)
        assert outcome.error is None, outcome.error
        return outcome

    def history(self):
        return read_history(self.config)

    def sql(self, query):
        with Ledger(self.config.ledger) as ledger, ledger.begin() as session:
            return [tuple(row) for row in session.execute(text(query))]

    def judged_names(self):
        """The images in all windows, by the stored scores and not by the ledger's own count."""
        import pandas as pd

        return sorted(
            name for window in self.history() for name in pd.read_parquet(window["scores"])["name"]
        )


def scoring_with(score_shards):
    return Steps(score=functools.partial(MonitorPass.score, score_shards=score_shards))


def names(paths):
    return sorted(map(str, paths))


def _toml(keys, between="\n"):
    return between.join(f"{key} = {_value(value)}" for key, value in keys.items())


def _value(value):
    if isinstance(value, dict):
        return f"{{ {_toml(value, ', ')} }}"
    return str(value).lower() if isinstance(value, bool) else repr(value)
