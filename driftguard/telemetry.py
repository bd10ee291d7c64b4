"""Keeping Prefect and Evidently from reporting usage, unless the user asks them to."""

import os


def opt_out() -> None:
    """Call before importing either tool. Servers started afterwards inherit the choice."""
    os.environ.setdefault("DO_NOT_TRACK", "1")  # the Evidently UI and Prefect's client
    os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
