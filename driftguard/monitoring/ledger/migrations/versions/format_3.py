"""Ledger format 3: harm to the model."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("segments", sa.Column("harm", sa.JSON))
