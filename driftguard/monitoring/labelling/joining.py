"""Joining a table of labels to a monitor's images. Nothing is written until all is checked."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import select

from driftguard.errors import DriftguardError
from driftguard.images.sources.source import key_of
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.labelling import matching, stored
from driftguard.monitoring.labelling.classes import ModelClasses
from driftguard.monitoring.labelling.matching import Match
from driftguard.monitoring.labelling.table import LabelTable
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.queries import lock_labels
from driftguard.monitoring.ledger.schema import WindowRow

_LABELS_PER_TRANSACTION = 10_000  # a pass must get its turn


@dataclass
class Joined:
    """What became of a table's labels."""

    n_new: int = 0
    n_corrected: int = 0
    n_unchanged: int = 0
    n_blank: int = 0
    windows: set[int] = field(default_factory=set)
    classes: tuple[str, ...] = ()  # of the latest model, as far as they are known
    foreign: Counter[str] = field(default_factory=Counter)  # labels that are no class of it
    waiting: list[str] = field(default_factory=list)  # ids of no judged image
    shared: list[str] = field(default_factory=list)  # ids of several images, which all take it
    # These are left out.
    conflicts: dict[str, tuple[str, ...]] = field(default_factory=dict)
    ambiguous: list[str] = field(default_factory=list)  # paths of several images
    gone: list[str] = field(default_factory=list)  # keys of no image


def join_labels(ledger: Ledger, monitor: Monitor, table: LabelTable, now: datetime) -> Joined:
    """It needs no lock on the monitor, and can be run again after a crash."""
    join = _Join(ledger, monitor, table)
    join.match()
    join.check_classes()
    join.write(now)
    return join.outcome


class _Join:
    def __init__(self, ledger: Ledger, monitor: Monitor, table: LabelTable) -> None:
        self._ledger, self._monitor, self._table = ledger, monitor, table
        self.outcome = Joined(n_blank=table.n_blank)
        query = select(WindowRow.number, WindowRow.classes_key).filter_by(monitor=monitor.name)
        with ledger.begin() as session:
            keys = {
                row.number: row.classes_key for row in session.execute(query.order_by("number"))
            }
            classes = {key: stored.classes_of(session, key) for key in {*keys.values()}}
        self._windows = {number: classes[key] for number, key in keys.items()}
        self._latest = next(
            (c for c in reversed(self._windows.values()) if c.names), ModelClasses()
        )
        self._last_window = max(keys, default=0)
        self._named: dict[int, tuple[str, Match, tuple[str, ...]]] = {}
        self._changes: dict[int, tuple[str, int]] = {}  # an image's label and window
        self._waiting: dict[bytes, str] = {}
        self._given: Counter[tuple[ModelClasses, str]] = Counter()
        self._predicted: set[str] = set()

    def match(self) -> None:
        table, name = self._table, self._monitor.name
        found = dict(matching.by_key(self._ledger, name, table.by_key))
        self.outcome.gone = [key for key in table.by_key if key not in found]
        for key, (match,) in found.items():
            self._name(key, match, table.by_key[key])
        self._match_paths(self._match_ids())
        for given, match, labels in self._named.values():
            self._label(given, match, labels)

    def _match_ids(self) -> list[str]:
        """Gives those that are left."""
        by_id, matched = self._table.by_id, set()
        for given, matches in matching.by_id(self._ledger, self._monitor.name, by_id):
            matched.add(given)
            if len(matches) > 1:
                self.outcome.shared.append(given)
            for match in matches:
                (self._name if match.image in self._named else self._label)(
                    given, match, by_id[given]
                )
        return [given for given in by_id if given not in matched]

    def _match_paths(self, paths: list[str]) -> None:
        found = matching.by_path(self._ledger, self._monitor.name, paths, [*self._windows])
        for given, matches, path in found:
            labels = self._table.by_id[given]
            if len(matches) > 1:
                self.outcome.ambiguous.append(given)
            elif matches and matches[0].window is not None:
                self._name(given, matches[0], labels)
            elif label := self._meant(given, labels, self._latest):
                self.outcome.waiting.append(given)
                # An index is kept as one: it may be that of a later model.
                spelled = next(each for each in labels if self._latest.meant_by(each) == label)
                self._waiting |= {key_of(known_as): spelled for known_as in {given, path}}

    def _name(self, given: str, match: Match, labels: tuple[str, ...]) -> None:
        """Several keys and paths may name one image, and their labels must agree."""
        before = self._named[match.image][2] if match.image in self._named else ()
        self._named[match.image] = given, match, before + labels

    def _label(self, given: str, match: Match, labels: tuple[str, ...]) -> None:
        assert match.window is not None
        outcome, classes = self.outcome, self._classes(match.window)
        if (label := self._meant(given, labels, classes)) is None:
            return
        outcome.windows.add(match.window)
        if match.predicted and not classes.names:
            self._predicted.add(match.predicted)
        if label == match.label:
            outcome.n_unchanged += 1
            return
        outcome.n_new += match.label is None
        outcome.n_corrected += match.label is not None
        self._changes[match.image] = label, match.window

    def _classes(self, window: int) -> ModelClasses:
        if window not in self._windows:  # judged just now
            query = select(WindowRow.classes_key).filter_by(monitor=self._monitor.name)
            with self._ledger.begin() as session:
                key = session.scalar(query.filter_by(number=window))
                self._windows[window] = stored.classes_of(session, key)
        return self._windows[window]

    def _meant(self, given: str, labels: tuple[str, ...], classes: ModelClasses) -> str | None:
        meant = {*filter(None, map(classes.meant_by, labels))}
        if len(meant) > 1:
            self.outcome.conflicts[given] = tuple(sorted(meant))
            return None
        if not meant:
            self.outcome.n_blank += 1
            return None
        self._given[classes, label := meant.pop()] += 1
        return label

    def check_classes(self) -> None:
        """A model whose classes are not all known is taken to have those that it predicted."""
        outcome = self.outcome
        outcome.classes = self._latest.names or tuple(sorted(self._predicted))
        for (classes, label), count in self._given.items():
            if (known := classes.names or self._predicted) and label not in known:
                outcome.foreign[label] += count
        if len(outcome.foreign) < 2 or outcome.foreign.total() < self._given.total():
            return
        numbers = {*map(str.isdecimal, outcome.foreign)}
        if len(numbers) == 1 and numbers.isdisjoint(map(str.isdecimal, outcome.classes)):
            raise DriftguardError(
                f"No label was stored: they are such as {min(outcome.foreign)!r}, and the model's "
                f"classes such as {outcome.classes[0]!r}. Write them as the model does, or log "
                "the names of its classes with its outputs."
            )

    def write(self, now: datetime) -> None:
        name = self._monitor.name
        for images in stored.batches(sorted(self._changes), _LABELS_PER_TRANSACTION):
            labels = {image: self._changes[image][0] for image in images}
            windows = {self._changes[image][1] for image in images}
            with self._ledger.begin() as session:
                lock_labels(session, name)
                stored.set_labels(session, labels)
                stored.count_labels(session, name, windows)
        for keys in stored.batches(sorted(self._waiting), _LABELS_PER_TRANSACTION):
            waiting = {key: self._waiting[key] for key in keys}
            with self._ledger.begin() as session:
                lock_labels(session, name)
                stored.keep_waiting(session, name, waiting, now)

        # A pass may have judged their images meanwhile.
        since = WindowRow.number > self._last_window
        with self._ledger.begin() as session:
            lock_labels(session, name)
            for window in session.scalars(select(WindowRow).filter_by(monitor=name).where(since)):
                stored.claim_waiting_labels(session, self._monitor, window)
