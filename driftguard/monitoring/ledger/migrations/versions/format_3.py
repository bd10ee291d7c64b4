"""Ledger format 3: harm to the model, its predictions, labels, and what people did."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("segments", sa.Column("harm", sa.JSON))
    _for_the_console()
    op.add_column("windows", sa.Column("harm", sa.JSON))

    op.add_column("images", sa.Column("score_row", sa.Integer()))
    for name in ("logged_id", "predicted", "label"):
        op.add_column("images", sa.Column(name, sa.Text()))
    op.create_index(
        "images_by_logged_id",
        "images",
        ["logged_id"],
        postgresql_using="hash",
        sqlite_where=sa.text("logged_id IS NOT NULL"),
    )
    op.add_column("windows", sa.Column("classes_key", sa.LargeBinary()))
    for name in ("n_predicted", "n_labelled", "n_correct"):
        op.add_column("windows", sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
    op.create_index(
        "windows_with_labels",
        "windows",
        ["monitor", "segment", "end_time", "number"],
        sqlite_where=sa.text("n_labelled > 0"),
        postgresql_where=sa.text("n_labelled > 0"),
    )
    op.create_table(
        "classes",
        sa.Column("key", sa.LargeBinary(), primary_key=True),
        sa.Column("names", sa.JSON(), nullable=False),
    )
    op.create_table(
        "waiting_labels",
        sa.Column("monitor", sa.Text(), primary_key=True),
        sa.Column("key", sa.LargeBinary(), primary_key=True),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("received", sa.DateTime(), nullable=False),
        sqlite_with_rowid=False,
    )


def _for_the_console() -> None:
    for table, name in (("incidents", "false_alarm"), ("segments", "retired")):
        op.add_column(table, sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
    for name in ("first_window", "latest_window"):
        op.add_column("incidents", sa.Column(name, sa.Integer()))
    op.add_column("incidents", sa.Column("title", sa.Text()))
    op.add_column("windows", sa.Column("grounds", sa.JSON()))
    op.add_column("alerts", sa.Column("window_number", sa.Integer()))
    for table in ("incidents", "alerts"):
        op.add_column(table, sa.Column("causes", sa.JSON()))
    op.create_index("incidents_by_segment", "incidents", ["monitor", "segment", "opened"])
    op.create_index("incidents_by_end", "incidents", ["closed"])
    texts = ("monitor", "segment", "action", "detail", "actor")
    op.create_table(
        "actions",
        sa.Column("id", sa.Integer(), primary_key=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts),
        sa.Column("incident_id", sa.Integer()),
        sa.Column("time", sa.DateTime(), nullable=False),
    )
    op.create_index("actions_by_segment", "actions", ["monitor", "segment", "time"])
