import os
import re
import subprocess
from pathlib import Path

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
    rows = re.findall(r"(healthy|losing focus|repaired) +(ok|drift) +([a-z]*)", done.stdout)
    assert len(rows) == 12
    assert {verdict for lens, verdict, _ in rows if lens != "losing focus"} == {"ok"}
    assert {cause for _, verdict, cause in rows if verdict == "drift"} == {"blur"}
    assert re.findall(r"(Alert|Resolved): camera", done.stdout) == ["Alert", "Resolved"]
    report = re.search(r"worst window: +file://(\S+)", done.stdout)[1]
    assert "blurred" in Path(report).read_text()
    assert len(list(earlier.glob("demo-state/evidently/*/snapshots/*.json"))) == 12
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
