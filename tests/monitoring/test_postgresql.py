"""The lock behind a pooler, and a server that falls silent."""

import os
import signal
import socket
import time

import psycopg
import pytest
from sqlalchemy import select, text
from sqlalchemy.exc import OperationalError

from driftguard.errors import DriftguardError
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.lock import LockLost, MonitorBusy, lock_number
from driftguard.monitoring.ledger.queries import monitor_row
from driftguard.monitoring.ledger.schema import MonitorRow
from tests.monitored_site import Site
from tests.services import HOST, pgbouncer

HOLDER = (
    "FROM pg_locks JOIN pg_stat_activity USING (pid) "
    "WHERE locktype = 'advisory' AND datname = current_database()"
)


def ask(url, query):
    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(query).fetchall()


@pytest.mark.parametrize("mode", ["transaction", "session"])
def test_the_lock_holds_behind_pgbouncer(postgres_url, mode):
    with pgbouncer(postgres_url, pool_mode=mode) as url, Ledger(url) as one, Ledger(url) as other:
        for holder, rival in [(one, other), (other, one)]:
            with holder.lock("line"):
                for _ in range(8):  # psycopg would prepare a statement the sixth time
                    with holder.begin() as session:
                        monitor_row(session, "line").windows_judged += 1
                    with pytest.raises(MonitorBusy), rival.lock("line"):
                        pass
                assert ask(postgres_url, f"SELECT backend_xmin {HOLDER}") == [(None,)]
                as_first_release = f"SELECT pg_try_advisory_lock({lock_number('line')})"
                assert ask(postgres_url, as_first_release) == [(False,)]
        assert ask(postgres_url, f"SELECT pid {HOLDER}") == []


@pytest.mark.usefixtures("quick_publishing")
def test_a_pass_runs_on_a_pool_of_two(tmp_path, postgres_url, webhook):
    with pgbouncer(postgres_url, pool_mode="transaction", default_pool_size=2) as url:
        site = Site(tmp_path, {"ledger": url}, alerts=[webhook.url, f"{webhook.url}other"])
        site.add(10, blur=True)
        assert (site.run().warnings, len(webhook.posts)) == ([], 2)


def test_a_pooler_that_cannot_serve_a_pass_says_why(postgres_url, monkeypatch):
    with (
        pgbouncer(postgres_url, pool_mode="statement") as url,
        pytest.raises(DriftguardError, match="not allowed in statement pooling mode"),
    ):
        Ledger(url)
    with (
        pgbouncer(postgres_url, pool_mode="transaction", default_pool_size=1) as url,
        Ledger(url) as ledger,
        ledger.lock("line"),
    ):
        monkeypatch.setattr("driftguard.monitoring.ledger.postgres.ANSWER_SECONDS", 0.5)
        with pytest.raises(OperationalError, match="two connections"), ledger.begin() as session:
            monitor_row(session, "line")


def test_nothing_is_written_once_the_lock_is_lost(postgres_url):
    with Ledger(postgres_url) as ledger:
        with ledger.lock("line"):
            ask(postgres_url, f"SELECT pg_terminate_backend(pid, 10000) {HOLDER}")
            for _ in range(2):
                with pytest.raises(LockLost), ledger.begin() as session:
                    monitor_row(session, "line")
        with ledger.lock("line"), ledger.begin() as session:
            assert session.scalars(select(MonitorRow)).all() == []


def test_the_lock_outlasts_its_lease_only_while_its_holder_lives(postgres_url, monkeypatch):
    monkeypatch.setattr("driftguard.monitoring.ledger.lock.LEASE_SECONDS", 1)
    monkeypatch.setattr("driftguard.monitoring.ledger.lock._HEARTBEAT_SECONDS", 0.05)
    with Ledger(postgres_url) as ledger, ledger.lock("line"):
        time.sleep(1.3)
        assert len(ask(postgres_url, f"SELECT pid {HOLDER}")) == 1
        monkeypatch.setattr("driftguard.monitoring.ledger.lock._HEARTBEAT_SECONDS", 600)
        time.sleep(1.5)
        with Ledger(postgres_url) as other, other.lock("line"):
            pass


def test_a_server_that_freezes_is_given_up(postgres_url, monkeypatch):
    with Ledger(postgres_url) as ledger:
        monkeypatch.setattr("driftguard.monitoring.ledger.postgres.ANSWER_SECONDS", 1)
        with pytest.raises(OperationalError, match="did not answer"), ledger.begin() as session:
            backend = session.scalar(text("SELECT pg_backend_pid()"))
            os.kill(backend, signal.SIGSTOP)
            try:
                monitor_row(session, "line")
            finally:
                os.kill(backend, signal.SIGCONT)
        monkeypatch.undo()
        with ledger.begin() as session:
            assert monitor_row(session, "line").windows_judged == 0


def test_a_server_that_accepts_and_says_nothing_is_given_up():
    with socket.create_server((HOST, 0)) as mute, pytest.raises(DriftguardError, match="timeout"):
        Ledger(f"postgresql://me@{HOST}:{mute.getsockname()[1]}/drift?connect_timeout=2")
