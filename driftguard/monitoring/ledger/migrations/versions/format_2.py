"""Severities, open faults, and whether each version of a reference can see."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    with op.batch_alter_table("reference_versions") as versions:
        versions.drop_column("fingerprint")  # its file holds that
        versions.add_column(sa.Column("sight_tried_with", sa.Text()))
        versions.add_column(sa.Column("blind_spot", sa.Text()))
        versions.add_column(sa.Column("blind_spot_told", sa.DateTime()))

    # The defaults are for the rows that are there: all that format 1 told of was a page.
    _add("incidents", "severity", sa.Text(), "page")
    _add("incidents", "worsened_untold", sa.Boolean(), sa.false())
    _add("segments", "shift", sa.Text(), "none")
    op.add_column("segments", sa.Column("faults", sa.JSON()))
    _add("windows", "healthy", sa.Boolean(), sa.true())
    op.execute("UPDATE windows SET healthy = false WHERE alerting")
    op.execute(
        "UPDATE segments SET shift = 'page' WHERE EXISTS (SELECT 1 FROM incidents "
        "WHERE incidents.monitor = segments.monitor AND incidents.segment = segments.name "
        "AND kind = 'drift' AND closed IS NULL)"
    )


def _add(table: str, name: str, kind: Any, default: Any) -> None:
    op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))
