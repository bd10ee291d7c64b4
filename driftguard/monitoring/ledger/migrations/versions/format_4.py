"""What tells of a killed pass and of a clock that has jumped."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("monitors", sa.Column("pass_began", sa.DateTime()))
    op.add_column("monitors", sa.Column("trusted_time", sa.DateTime()))
    op.add_column("monitors", sa.Column("doubted_time", sa.DateTime()))
    op.execute("UPDATE monitors SET trusted_time = last_success")
