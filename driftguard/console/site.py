"""The configuration, its ledger and who may see them, as they are at each request."""

import threading
from contextlib import suppress
from dataclasses import replace

from sqlalchemy.orm import Session

from driftguard.console.access import Access
from driftguard.errors import DriftguardError
from driftguard.monitoring.config.file import Config, Monitor, load_config
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.schema import IncidentRow, WindowRow
from driftguard.monitoring.ledger.state_folder import StateFolder


class NotFound(Exception):
    """Its text is fit to show."""


class Site:
    def __init__(self, config: Config, host: str) -> None:
        self._host, self.access = host, Access.of(config, host)
        self.config, self._modified = config, config.path.stat().st_mtime_ns
        self._ledgers: dict[str, Ledger] = {}
        self._opening = threading.Lock()

    def reload(self) -> None:
        """Each pass reads the file anew, and so must this. A half-edited one changes nothing."""
        with suppress(OSError, DriftguardError):
            if (modified := self.config.path.stat().st_mtime_ns) != self._modified:
                config = load_config(self.config.path)
                self.access = replace(Access.of(config, self._host), form_key=self.access.form_key)
                self.config, self._modified = config, modified

    @property
    def ledger(self) -> Ledger:
        """Opened at first use, so that the console can start while its database is down."""
        location = self.config.ledger
        with self._opening:
            if location not in self._ledgers:
                self._ledgers[location] = Ledger(location)
            return self._ledgers[location]

    def close(self) -> None:
        for ledger in self._ledgers.values():
            ledger.close()

    def monitor(self, name: str) -> Monitor:
        if monitor := self.config.monitors.get(name):
            return monitor
        raise NotFound("There is no monitor of that name.")

    def folder(self, monitor: str) -> StateFolder:
        return StateFolder(self.config, monitor)

    def window(self, session: Session, monitor: str, number: int) -> WindowRow:
        if window := session.get(WindowRow, (self.monitor(monitor).name, number)):
            return window
        raise NotFound(f"There is no window {number}. Old ones are deleted after `retention`.")

    def incident(self, session: Session, number: int) -> IncidentRow:
        incident = session.get(IncidentRow, number)
        if incident and incident.monitor in self.config.monitors:
            return incident
        raise NotFound(f"There is no incident {number}. Old ones are deleted after `retention`.")
