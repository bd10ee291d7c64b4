"""Ledger format 3: harm to the model, its predictions, and labels."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("segments", sa.Column("harm", sa.JSON))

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
