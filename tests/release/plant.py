"""A user's folder with one configuration, worked through the commands alone."""

import functools
import itertools
import json
import re
import warnings
from datetime import timedelta
from pathlib import Path

import pandas as pd

from driftguard import Reference
from tests.pictures import scenes
from tests.release.commands import command
from tests.release.pictures import MONDAY, out_of_focus, save_bitmaps

WINDOW = 10
HOUR = timedelta(hours=1)


@functools.cache
def usual_reference():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return Reference.build(scenes(80, seed=1))


class Plant:
    """Keyword arguments are the keys of each monitor; `top` holds those above all tables."""

    def __init__(self, folder, monitors=("line",), segments=(), top=None, **keys):
        self.folder, self.config = folder, folder / "monitors.toml"
        self.incoming, self.state = folder / "incoming", folder / "monitors-state"
        self.incoming.mkdir(parents=True, exist_ok=True)
        self._monitors, self._top, self._batches = monitors, top or {}, itertools.count()
        self._keys = {"source": "incoming", "reference": "line.ref", "window": WINDOW}
        if segments:
            self._keys |= {"reference": "references/{segment}.ref", "pattern": "{segment}/**"}
        for name in [f"references/{segment}.ref" for segment in segments] or ["line.ref"]:
            usual_reference().save(folder / name)
        self.configure(**keys)

    def configure(self, **keys):
        self._keys |= keys
        tables = [f"[monitors.{name}]\n{_toml(self._keys)}" for name in self._monitors]
        self.config.write_text("\n".join([_toml(self._top), *tables]))

    def add(self, count=WINDOW, folder="", blur=False, at=None):
        """New images. Without `at`, each batch is an hour after the last, from MONDAY on."""
        batch = next(self._batches)
        images = (out_of_focus if blur else scenes)(count, seed=100 + batch)
        return save_bitmaps(images, self.incoming / folder, batch, at or MONDAY + batch * HOUR)

    def command(self, words, *arguments, exits=0):
        return command(*words.split(), self.config, *arguments, exits=exits)

    def run(self, *arguments, exits=0):
        return self.command("run", *arguments, exits=exits)

    def history(self, *options):
        return self.command("history", "--json", *options).json()

    def column(self, field, *options):
        return [window[field] for window in self.history(*options)]

    def metrics(self):
        return read_metrics(self.state / "driftguard.prom")

    def open_incidents(self):
        return self.metrics()["driftguard_open_incidents", self._monitors[0]]


def read_metrics(path):
    """Values by the metric's name and then its `monitor`, `segment`, `status` or `cause`."""
    values = {}
    for name, text, value in re.findall(r"^(\w+)\{(.*)\} (\S+)$", path.read_text(), re.MULTILINE):
        labels = dict(re.findall(r'(\w+)="([^"]*)"', text))
        known = [labels[key] for key in ("monitor", "segment", "status", "cause") if key in labels]
        values[name, *known] = float(value)
    return values


def file_names(window):
    return [Path(name).name for name in pd.read_parquet(window["scores"])["name"]]


def message_types(webhook):
    return [post["type"] for post in webhook.posts]


def _toml(keys):
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
