"""Ledger format 4: killed passes, a clock that jumps, files out of reach, and copies."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("monitors", sa.Column("pass_began", sa.DateTime()))
    op.add_column("monitors", sa.Column("trusted_time", sa.DateTime()))
    op.add_column("monitors", sa.Column("doubted_time", sa.DateTime()))
    op.execute("UPDATE monitors SET trusted_time = last_success")
    op.add_column("segments", sa.Column("file_missing_since", sa.DateTime()))
    _for_files_that_wait()
    _for_copies()


def _for_files_that_wait() -> None:
    op.add_column("monitors", sa.Column("revisits", sa.JSON()))
    op.add_column("unsettled", sa.Column("time", sa.DateTime()))
    for name, value in (("trouble", "damaged"), ("segment", ""), ("name", ""), ("problem", "")):
        op.add_column("unsettled", sa.Column(name, sa.Text(), nullable=False, server_default=value))
    for name in ("overdue", "backfill"):
        op.add_column("unsettled", _flag(name))


def _for_copies() -> None:
    op.add_column("monitors", _flag("names_known"))
    op.create_table(
        "names",
        sa.Column("monitor", sa.Text(), primary_key=True),
        sa.Column("key", sa.LargeBinary(), primary_key=True),
        *(sa.Column(name, sa.BigInteger()) for name in ("size", "digest")),
        sa.Column("written", sa.Double()),
        sa.Column("repeated", sa.Boolean(), nullable=False),
        sqlite_with_rowid=False,
    )


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
