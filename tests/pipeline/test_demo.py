import os
import re
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

from driftguard.monitoring.config.file import load_config
from driftguard.monitoring.fleet import monitor_status
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.run import run_monitor
from tests.pipeline.shared_server import DRIFTGUARD


def run_demo(folder, **environment):
    command = [*DRIFTGUARD, "demo"]
    return subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )


def test_it_tells_its_story_over_an_earlier_run_and_leaves_the_users_prefect_alone(
    tmp_path, webhook
):
    earlier = tmp_path / "driftguard-demo"
    for name in ("demo.toml", "notes.txt", "demo-state/ledger.db", "incoming/old.jpg"):
        (earlier / name).parent.mkdir(parents=True, exist_ok=True)
        (earlier / name).write_text("from before")
    their_server = f"{webhook.http_url}api"
    (tmp_path / ".env").write_text(f"PREFECT_API_URL={their_server}\n")
    home = tmp_path / "home"
    home.mkdir()

    done = run_demo(
        tmp_path,
        HOME=str(home),
        PREFECT_HOME=str(home / "prefect"),
        PREFECT_API_URL=their_server,
        http_proxy=webhook.http_url,
    )

    assert (done.returncode, done.stderr) == (0, "")
    print(done.stdout)
    verdicts = re.findall(r"(\w+): (ok|notice|fault)\b", done.stdout)
    assert len(verdicts) == 36
    assert {verdict for scene, verdict in verdicts if scene in ("healthy", "repaired")} == {"ok"}
    assert re.findall(r"(\w+): park / pagoda", done.stdout) == ["Alert", "Resolved"]
    fleet = re.findall(r"^(\w+) +(Fault|Notice|Healthy)", done.stdout, re.MULTILINE)
    assert fleet == [("garden", "Fault"), ("lake", "Notice"), ("pagoda", "Healthy")]
    assert done.stdout.endswith(" console driftguard-demo/demo.toml\n")
    report = re.search(r"lost focus: +file://(\S+)", done.stdout)[1]
    assert "blurred" in Path(report).read_text()
    assert len(list(earlier.glob("demo-state/evidently/*/snapshots/*.json"))) == 36

    config, later = load_config(earlier / "demo.toml"), datetime.now(UTC) + timedelta(days=7)

    def states():
        with Ledger(config.ledger) as ledger, ledger.reading() as session:
            return [
                s.state for s in monitor_status(session, config.monitor("park"), later).segments
            ]

    assert states() == ["fault", "notice", "healthy"]
    as_served = run_monitor(config, "park", now=later)
    assert (as_served.error, as_served.warnings) == (None, [])
    assert states() == ["fault", "notice", "healthy"]
    assert (earlier / "notes.txt").exists()
    assert webhook.posts == []
    assert not list(home.glob("*prefect*"))


def test_a_folder_of_that_name_that_is_not_the_demos_is_kept(tmp_path):
    mine = tmp_path / "driftguard-demo" / "incoming" / "mine.jpg"
    mine.parent.mkdir(parents=True)
    mine.touch()
    done = run_demo(tmp_path)
    assert done.returncode == 1
    assert "not the demo's" in done.stderr
    assert mine.exists()
