"""A ledger of format 1 is upgraded in the middle of an incident that people have heard of."""

import pytest
import sqlalchemy as sa
from alembic import command as alembic
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from PIL import Image

from driftguard.monitoring.ledger.database import REVISION, VERSION_TABLE
from driftguard.monitoring.ledger.schema import Base
from tests.pictures import scenes
from tests.release.commands import command
from tests.release.pictures import MONDAY, out_of_focus, save_bitmaps
from tests.release.plant import HOUR, message_types, read_metrics


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, stored_config):
    """The configuration's ledger, still of format 1, with its alert delivered."""
    file = stored_config.parent / "monitors-state" / "ledger.db"
    engine = sa.create_engine(f"sqlite:///{file}", poolclass=sa.NullPool)
    with engine.begin() as connection:
        connection.execute(sa.text("UPDATE alerts SET delivered = created"))
    if request.param == "sqlite":
        return engine
    url = request.getfixturevalue("postgres_url")
    server = sa.create_engine(url.replace("://", "+psycopg://"), poolclass=sa.NullPool)
    copy_to_server(engine, server)
    file.unlink()
    stored_config.write_text(f'ledger = "{url}"\n{stored_config.read_text()}')
    return server


def copy_to_server(engine, server):
    with server.begin() as connection:
        settings = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
        settings.set_main_option("script_location", "driftguard.monitoring.ledger:migrations")
        alembic.upgrade(settings, "1")
        rows = contents(engine)
        for table in tables(connection):
            for row in rows[table.name]:
                connection.execute(table.insert().values(row))
            if "id" in table.columns:
                sequence = sa.func.pg_get_serial_sequence(table.name, "id")
                connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.id))))


def tables(connection):
    metadata = sa.MetaData()
    metadata.reflect(connection, only=lambda name, _: name != VERSION_TABLE)
    return metadata.sorted_tables


def contents(engine):
    with engine.connect() as connection:
        return {
            table.name: [
                row._asdict()
                for row in connection.execute(table.select().order_by(*table.primary_key))
            ]
            for table in tables(connection)
        }


def open_incidents_and_pages(config):
    metrics = read_metrics(config.parent / "monitors-state" / "driftguard.prom")
    return [metrics[f"driftguard_open_{name}", "line"] for name in ("incidents", "pages")]


def test_every_row_is_kept_in_the_tables_that_the_code_expects(database, stored_config):
    before = contents(database)
    windows = command("history", stored_config, "--json").json()
    assert [window["severity"] for window in windows] == ["none", "none", "page"]
    assert all(window["net_effect"] == window["effect"] for window in windows)

    after = contents(database)
    del before["reference_versions"][0]["fingerprint"]  # the reference's file holds it
    for name, rows in before.items():
        pairs = zip(rows, after[name], strict=True)
        assert [{column: new[column] for column in old} for old, new in pairs] == rows
    assert [window["healthy"] for window in after["windows"]] == [True, True, False]
    with database.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, Base.metadata) == []


def test_the_incident_stays_open_in_silence_until_a_second_fault(database, stored_config, webhook):
    def send(images, hours):
        save_bitmaps(images, stored_config.parent / "incoming", hours, MONDAY + hours * HOUR)
        command("run", stored_config)

    command("run", stored_config)
    assert (webhook.posts, open_incidents_and_pages(stored_config)) == ([], [1, 1])
    send(out_of_focus(32, seed=64), 3)
    assert (webhook.posts, open_incidents_and_pages(stored_config)) == ([], [1, 1])

    send([Image.new("RGB", (96, 72), (shade % 3,) * 3) for shade in range(20)], 4)
    assert message_types(webhook) == ["failure"]
    assert "Likely cause: blank" in webhook.posts[0]["message"]

    send(scenes(40, seed=65), 5)
    assert message_types(webhook) == ["failure", "success"]
    assert [bool(incident["closed"]) for incident in contents(database)["incidents"]] == [True]
