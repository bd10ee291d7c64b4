"""The ledger's tables. A change here needs a new module in migrations/versions."""

from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    Text,
    TypeDecorator,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

_BIG_ID = BigInteger().with_variant(Integer(), "sqlite")  # SQLite numbers only INTEGER keys
# Earlier formats may hold the first day there is, which has no date in a zone to the west.
_EARLIEST = datetime(1, 1, 2, tzinfo=UTC)

# Labels for fewer of a window's images may be those of the hardest, as `export` picks them.
LEAST_SHARE_LABELLED = 0.9


class UtcTime(TypeDecorator[datetime]):
    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and max(value.replace(tzinfo=UTC), _EARLIEST)


class Base(DeclarativeBase):
    type_annotation_map: ClassVar = {
        datetime: UtcTime,
        float: Double,
        str: Text,
        dict[str, Any]: JSON,
        list[str]: JSON,
        list[dict[str, Any]]: JSON(none_as_null=True),
    }


class MonitorRow(Base):
    __tablename__ = "monitors"

    name: Mapped[str] = mapped_column(primary_key=True)
    windows_judged: Mapped[int] = mapped_column(default=0)
    failed_passes: Mapped[int] = mapped_column(default=0)  # in a row
    last_success: Mapped[datetime | None]
    last_full_scan: Mapped[datetime | None]
    pass_began: Mapped[datetime | None]  # until it ends, so the next one knows that it was killed
    trusted_time: Mapped[datetime | None]  # the latest that a pass had, and that is believed
    doubted_time: Mapped[datetime | None]  # the first after a leap, until the clock has kept to it
    revisits: Mapped[list[str] | None] = mapped_column(deferred=True)  # folders; see `Revisits`
    names_known: Mapped[bool] = mapped_column(default=True)  # `names` has what earlier formats took


class SegmentRow(Base):
    """One stream of windows. A monitor without segments has one, named ""."""

    __tablename__ = "segments"

    monitor: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int | None]  # of the reference in use
    retired: Mapped[bool] = mapped_column(default=False)  # by hand, or its reference is gone
    file_stamp: Mapped[str | None]  # of the configured reference file, as last seen
    file_sha256: Mapped[str | None]
    file_missing_since: Mapped[datetime | None]
    evidence: Mapped[float] = mapped_column(default=0.0)
    evidence_since: Mapped[datetime | None]
    faint: Mapped[bool] = mapped_column(default=False)
    calm_windows: Mapped[int] = mapped_column(default=0)
    shift: Mapped[str] = mapped_column(default="none")  # its severity, while the evidence alerts
    faults: Mapped[list[dict[str, Any]] | None]  # that are open; none until format 2 judges it
    harm: Mapped[dict[str, Any] | None]  # to the model; none until format 3 judges it
    closed_until: Mapped[datetime | None]  # the end of the last window
    last_arrival: Mapped[datetime | None]
    tallied_until: Mapped[datetime | None]  # files that arrived by then are in the usual share
    usual_files: Mapped[int] = mapped_column(BigInteger, default=0)
    usual_unreadable: Mapped[int] = mapped_column(BigInteger, default=0)

    def forget_drift(self) -> None:
        self.evidence, self.evidence_since, self.faint, self.calm_windows = 0.0, None, False, 0
        self.shift, self.faults, self.harm = "none", [], {}


class VersionRow(Base):
    __tablename__ = "reference_versions"

    monitor: Mapped[str] = mapped_column(primary_key=True)
    segment: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    sha256: Mapped[str]  # names its file in the state folder
    n_images: Mapped[int]
    origin: Mapped[str]
    created: Mapped[datetime]
    replaced: Mapped[int | None]  # where a roll-back leads
    sight_tried_with: Mapped[str | None]  # the monitor's settings in the latest trial
    blind_spot: Mapped[str | None]  # that this trial found
    blind_spot_told: Mapped[datetime | None]


class SeenRow(Base):
    """Every image ever taken. Retention leaves these alone, so none is taken twice."""

    __tablename__ = "seen"
    __table_args__ = ({"sqlite_with_rowid": False},)

    monitor: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[bytes] = mapped_column(primary_key=True)


class NameRow(Base):
    """What a file's name last held, to tell a copy by. Retention leaves these alone too."""

    __tablename__ = "names"
    __table_args__ = ({"sqlite_with_rowid": False},)

    monitor: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[bytes] = mapped_column(primary_key=True)  # a hash of its path below the source
    size: Mapped[int | None] = mapped_column(BigInteger)
    digest: Mapped[int | None] = mapped_column(BigInteger)  # of its pixels; none if never read
    written: Mapped[float | None]  # an object's stamp, by its store's clock
    repeated: Mapped[bool]  # it has come again unchanged, and not among many


# It does not decode; it cannot be opened; it is a folder or a table that hides images.
Trouble = Literal["damaged", "out_of_reach", "gap"]


class UnsettledRow(Base):
    """Something that could not be read, and is tried again in every pass."""

    __tablename__ = "unsettled"

    monitor: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[bytes] = mapped_column(primary_key=True)
    first_seen: Mapped[datetime]  # with this trouble
    trouble: Mapped[Trouble] = mapped_column(Text)
    segment: Mapped[str]  # of a gap, the name of its incident
    name: Mapped[str]  # empty if an earlier format found it
    time: Mapped[datetime | None]  # the image's own
    problem: Mapped[str]
    overdue: Mapped[bool] = mapped_column(default=False)  # by the clock of the latest pass
    backfill: Mapped[bool] = mapped_column(default=False)  # no live pass has come upon it


class ChunkRow(Base):
    """Scores, as Parquet, of images that wait for their window."""

    __tablename__ = "waiting_scores"

    id: Mapped[int] = mapped_column(_BIG_ID, primary_key=True)
    monitor: Mapped[str]
    version: Mapped[int]  # of the reference whose settings made them
    parquet: Mapped[bytes] = mapped_column(deferred=True)


class ImageRow(Base):
    """A taken image: scored (`chunk_row`), skipped (`problem`) or left out of the sample."""

    __tablename__ = "images"
    __table_args__ = (
        Index("images_by_window", "monitor", "window_number", "segment"),
        Index("images_by_arrival", "monitor", "segment", "arrived"),
        Index(
            "images_by_logged_id",
            "logged_id",
            postgresql_using="hash",  # a B-tree refuses a long id
            sqlite_where=text("logged_id IS NOT NULL"),
        ),
    )

    id: Mapped[int] = mapped_column(_BIG_ID, primary_key=True)
    monitor: Mapped[str]
    segment: Mapped[str]
    key: Mapped[bytes]
    name: Mapped[str]
    time: Mapped[datetime]
    arrived: Mapped[datetime]
    backfill: Mapped[bool]
    chunk: Mapped[int | None] = mapped_column(BigInteger, index=True)  # only while it waits
    chunk_row: Mapped[int | None]
    problem: Mapped[str | None]
    window_number: Mapped[int | None]  # none while it waits
    # From when it is judged, by format 3 or later. Classes go by name where they have names.
    score_row: Mapped[int | None]  # in its window's scores
    logged_id: Mapped[str | None]
    predicted: Mapped[str | None]
    label: Mapped[str | None]  # logged with it, or given later


class WaitingLabelRow(Base):
    """A label whose image has not been judged."""

    __tablename__ = "waiting_labels"
    __table_args__ = ({"sqlite_with_rowid": False},)

    monitor: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[bytes] = mapped_column(primary_key=True)  # a hash of the id or the path
    label: Mapped[str]  # as it was given
    received: Mapped[datetime]


class ClassesRow(Base):
    """A model's classes in the order of its outputs, stored once for all its windows."""

    __tablename__ = "classes"

    key: Mapped[bytes] = mapped_column(primary_key=True)  # a hash of the names
    names: Mapped[list[str]]


class WindowRow(Base):
    __tablename__ = "windows"
    __table_args__ = (
        Index("windows_by_segment", "monitor", "segment", "end_time", "number"),
        Index(
            "windows_with_labels",
            *("monitor", "segment", "end_time", "number"),
            sqlite_where=text("n_labelled > 0"),
            postgresql_where=text("n_labelled > 0"),
        ),
        Index("windows_by_age", "monitor", "judged"),
        Index("windows_to_publish", "monitor", "published", "number"),
    )

    monitor: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    segment: Mapped[str]
    start_time: Mapped[datetime]
    end_time: Mapped[datetime]
    judged: Mapped[datetime]
    backfill: Mapped[bool]
    reference_version: Mapped[int]
    n_files: Mapped[int]  # scored, skipped and left out of the sample
    consecutive: Mapped[bool]  # to judge it again in the same way
    result: Mapped[dict[str, Any]]
    evidence: Mapped[float]
    alerting: Mapped[bool]
    harm: Mapped[dict[str, Any] | None]  # a `HarmEpisode`, while one is open
    grounds: Mapped[dict[str, Any] | None]  # of an open incident, if its own verdict is not them
    healthy: Mapped[bool]  # fit to compare later windows with
    drift_started: Mapped[datetime | None]
    published: Mapped[bool] = mapped_column(default=False)
    classes_key: Mapped[bytes | None]  # none unless all the model's classes are known
    n_predicted: Mapped[int] = mapped_column(default=0)  # images with a predicted class
    n_labelled: Mapped[int] = mapped_column(default=0)  # of those
    n_correct: Mapped[int] = mapped_column(default=0)  # of those

    @property
    def measured_accuracy(self) -> float | None:
        """None unless so many of its images are labelled that they stand for the window."""
        if not self.n_labelled or self.n_labelled < LEAST_SHARE_LABELLED * self.n_predicted:
            return None
        return self.n_correct / self.n_labelled


class IncidentRow(Base):
    __tablename__ = "incidents"
    __table_args__ = (
        Index("incidents_by_segment", "monitor", "segment", "opened"),
        Index("incidents_by_end", "closed"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    monitor: Mapped[str]
    segment: Mapped[str]
    kind: Mapped[str]
    severity: Mapped[str]
    detail: Mapped[str]  # the latest news, as a message gives it
    opened: Mapped[datetime]
    last_alert: Mapped[datetime | None]  # none while nobody has been told
    worsened_untold: Mapped[bool] = mapped_column(default=False)
    acknowledged: Mapped[datetime | None]
    closed: Mapped[datetime | None]
    false_alarm: Mapped[bool] = mapped_column(default=False)
    # Of drift, from format 3 on.
    title: Mapped[str | None]  # its report's headline
    first_window: Mapped[int | None]
    latest_window: Mapped[int | None]  # that showed it
    causes: Mapped[list[str] | None]  # their kinds, likeliest first


class AlertRow(Base):
    """One event of an incident, to be sent to one channel."""

    __tablename__ = "alerts"

    id: Mapped[int] = mapped_column(primary_key=True)
    incident_id: Mapped[int] = mapped_column(ForeignKey("incidents.id"), index=True)
    event: Mapped[str]
    detail: Mapped[str]
    created: Mapped[datetime]
    channel: Mapped[str]  # a hash, since the URL is a secret
    attempts: Mapped[int] = mapped_column(default=0)
    last_error: Mapped[str | None]
    delivered: Mapped[datetime | None]
    window_number: Mapped[int | None]  # that `detail` tells of
    causes: Mapped[list[str] | None]

    incident: Mapped[IncidentRow] = relationship(lazy="joined")


class SnoozeRow(Base):
    __tablename__ = "snoozes"

    monitor: Mapped[str] = mapped_column(primary_key=True)
    segment: Mapped[str] = mapped_column(primary_key=True)  # "" for the whole monitor
    until: Mapped[datetime]


class ActionRow(Base):
    """Something that a person did."""

    __tablename__ = "actions"
    __table_args__ = (Index("actions_by_segment", "monitor", "segment", "time"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    monitor: Mapped[str]
    segment: Mapped[str]  # "" for the whole monitor
    incident_id: Mapped[int | None]  # which retention may have deleted
    action: Mapped[str]
    detail: Mapped[str]
    actor: Mapped[str]
    time: Mapped[datetime]
