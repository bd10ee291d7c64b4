import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path

import pytest

from driftguard.errors import DriftguardError
from driftguard.monitoring.config.file import MAX_CONFIG_BYTES, Monitor, load_config

MINIMAL = '[monitors.line]\nsource = "in/today"\nreference = "line.ref"\nwindow = "1h"\n'
TEMPLATE = files("driftguard.monitoring.config").joinpath("template.toml").read_text()


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "m.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path)

    return load


def test_paths_are_relative_to_the_file(load, tmp_path):
    config = load(MINIMAL)
    assert config.monitor(None).source == f"{tmp_path}/in/today"
    assert config.ledger == f"{tmp_path}/m-state/ledger.db"


@pytest.mark.parametrize(
    "content",
    [
        MINIMAL.encode("utf-8-sig"),
        MINIMAL.replace("\n", "\r\n"),
        MINIMAL.replace("\n", "\r"),
        MINIMAL + 'false_alert_every = "1000"\ntrial = "false"',
        MINIMAL.replace("\n", " \t\n\n").strip(),
        MINIMAL.replace('"in/today"', r"'in\today'"),
        MINIMAL.replace("in/today", r".\\in\\today\\"),
        MINIMAL.replace("in/today", " in/today/ "),
        *(MINIMAL.replace("1h", typed) for typed in ("1H", "1 hour", "60 min", "0.5h 30m")),
    ],
)
def test_a_file_as_people_save_or_type_it_means_the_same(load, content):
    assert load(content) == load(MINIMAL)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", r"no \[monitors.NAME\]"),
        (MINIMAL.encode("utf-16"), "save it as UTF-8"),
        (("# Kühlraum\n" + MINIMAL).encode("cp1252"), "save it as UTF-8"),
        (MINIMAL + "#" * MAX_CONFIG_BYTES, "1 MB limit"),
        (MINIMAL.replace(" ", "\N{NO-BREAK SPACE}"), "line 2.*no-break spaces"),
        (MINIMAL + "x = " + "[" * 5000, "not valid TOML"),
        (MINIMAL.replace("in/today", r"C:\Users\line"), "forward slashes"),
        (MINIMAL.replace("in/today", r"in\today"), "source: a backslash"),
        (MINIMAL.replace('"1h"', "“1h”"), "line 4.*straight quotes"),
        (MINIMAL.replace('"1h"', "1h"), "line 4.*straight quotes"),
        (MINIMAL.replace("window", "Windows"), "line.Windows is not a known key.*mean window"),
        (MINIMAL.replace("monitors", "monitor"), "did you mean monitors"),
        (MINIMAL.replace("[monitors.line]", "[[monitors]]"), "must be a table"),
        (MINIMAL.replace("line]", '"../x"]'), "a monitor's name"),
        (MINIMAL + 'state = "x"', "belongs above all tables"),
        (MINIMAL.replace('"1h"', "4"), "line.window: .* 5 or more"),
        (MINIMAL.replace("1h", "1M"), "window: '1M' is not a duration"),
        (MINIMAL.replace("in/today", "${UNSET_NAME}"), "source: .*UNSET_NAME is not set"),
        (MINIMAL + "settle = 60", "settle: 60 is not a duration"),
        (MINIMAL + 'trial = "maybe"', "trial: it should be"),
        (MINIMAL + "min_effect = nan", "min_effect"),
        (MINIMAL + "false_alert_every = 0.001", "false_alert_every"),
        (MINIMAL + 'timezone = "Berlin"', "timezone: 'Berlin'"),
        (MINIMAL + 'start = "01/02/2026"', "start: .* not a time"),
        (MINIMAL + 'pattern = "{camera}/*"', "pattern: .*not {camera}"),
        (MINIMAL + 'date_folders = "YYYY/MM"', "date_folders"),
        (MINIMAL + 'working_hours = "9 to 5"', "working_hours"),
        (MINIMAL + 'cron = "hourly"', "cron: 'hourly'"),
        (MINIMAL + 'cron = "0 * * * *"\ninterval = "1h"', "not both"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else None,
)
def test_a_mistake_is_named(load, content, message):
    with pytest.raises(DriftguardError, match=f"^m.toml.*{message}"):
        load(content)


def test_a_huge_file_is_refused_without_being_read(tmp_path):
    (path := tmp_path / "m.toml").write_text(MINIMAL)
    os.truncate(path, 8 * 2**30)
    capped = (
        "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29));"
        "from driftguard.cli.main import main; main()"
    )
    run = subprocess.run(
        [sys.executable, "-c", capped, "run", path],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert (run.returncode, "1 MB limit" in run.stderr) == (1, True)


def test_secrets_come_from_the_environment_and_are_never_shown(load, monkeypatch):
    monkeypatch.setenv("PASSWORD", "hunter2\n")
    config = load(f'ledger = "postgresql://me:${{PASSWORD}}@db/x"\n{MINIMAL}')
    assert config.ledger == "postgresql://me:hunter2@db/x"
    assert "hunter2" not in repr(config)
    with pytest.raises(DriftguardError, match=r"alerts\[0\]") as refusal:
        load(MINIMAL + 'alerts = ["slak://hunter2"]')
    assert "hunter2" not in str(refusal.value)


def test_a_start_without_an_offset_is_in_the_monitors_time_zone(load):
    monitor = load(MINIMAL + 'start = 2026-07-01\ntimezone = "Europe/Berlin"').monitor("line")
    assert monitor.start == datetime(2026, 7, 1, tzinfo=UTC) - timedelta(hours=2)


def test_the_template_shows_valid_examples_and_the_real_defaults(load, monkeypatch):
    monkeypatch.setenv("DRIFTGUARD_LEDGER", "ledger.db")
    plain = load(TEMPLATE).monitor("line")
    uncommented = load(re.sub(r"(?m)^# (\w+ = )", r"\1", TEMPLATE)).monitor("line")
    assert {key for key, value in uncommented if value != getattr(plain, key)} == {
        "columns",
        "pattern",
        "frame_rate",
        "frames_per_pass",
        "start",
        "notices",
        "page_on",
        "date_folders",
        "sample",
        "working_hours",
    }


def test_every_key_is_documented():
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    assert [key for key in Monitor.model_fields if f"| `{key}` |" not in page] == ["name"]
