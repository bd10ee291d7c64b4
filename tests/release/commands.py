"""The console entry point, called in this process."""

import gc
import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from driftguard.cli.main import main

FIXTURES = Path(__file__).parents[1] / "fixtures"


class Output(NamedTuple):
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


def command(*arguments, exits=0):
    """Runs `driftguard ARGUMENTS`, and asserts its exit code."""
    out, err, code = io.StringIO(), io.StringIO(), 0
    thresholds = gc.get_threshold()
    try:
        argv = ["driftguard", *map(str, arguments)]
        with patch.object(sys, "argv", argv), redirect_stdout(out), redirect_stderr(err):
            main()
    except SystemExit as stop:
        code = stop.code or 0
    finally:
        gc.set_threshold(*thresholds)
    assert code == exits, f"exit code {code}\n{out.getvalue()}\n{err.getvalue()}"
    return Output(out.getvalue(), err.getvalue())
