"""Passes in a process of their own, which something terrible happens to."""

import itertools
import multiprocessing
import os
import resource
import signal
import sys

from sqlalchemy import Engine, event

from driftguard.monitoring.alerting.channels import Channel
from driftguard.monitoring.config.file import load_config
from driftguard.monitoring.run import run_monitor

# Forks of one process that has imported everything start in milliseconds, not seconds.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [
        "apprise",
        "alembic.command",
        "psycopg",
        "driftguard.reference.reference",
        "driftguard.rendering.report",
        "driftguard.reporting.snapshot",
        "driftguard.monitoring.run",
    ]
)
KILLED = -signal.SIGKILL


def start(target, *arguments):
    process = PROCESSES.Process(target=target, args=arguments, daemon=True)
    process.start()
    return process


def exit_code(process):
    process.join(timeout=300)
    return process.exitcode


def run(path, barrier=None):
    config = load_config(path)
    if barrier:
        barrier.wait(timeout=300)
    outcome = run_monitor(config, "line")
    sys.exit(bool(outcome.error or outcome.warnings))


def run_on_a_full_disk(path, largest_file):
    """The kernel refuses to write past that many bytes of any file."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    run(path)


def run_until_killed(path, lasting_steps):
    """SIGKILL comes just before the next step that would outlast the process."""
    steps = itertools.count()

    def step():
        if next(steps) == lasting_steps:
            os.kill(os.getpid(), signal.SIGKILL)

    @event.listens_for(Engine, "before_cursor_execute")
    def note_writes(connection, cursor, statement, *_):
        if statement.lstrip().startswith(("INSERT", "UPDATE", "DELETE")):
            connection.info["written"] = True

    @event.listens_for(Engine, "commit")
    def before_commit(connection):
        if connection.info.pop("written", False):
            step()

    sys.addaudithook(lambda name, _: name in ("os.rename", "os.link") and step())
    send = Channel.send
    Channel.send = lambda *arguments: (step(), send(*arguments))
    run(path)
