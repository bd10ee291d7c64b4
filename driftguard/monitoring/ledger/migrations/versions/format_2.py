"""Whether each version of a reference can see."""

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
