"""Incidents and their delivery, with no images to judge."""

from contextlib import contextmanager

from driftguard.monitoring.alerting.delivery import deliver, undelivered
from driftguard.monitoring.alerting.incidents import Incidents
from driftguard.monitoring.config.file import load_config
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.state_folder import StateFolder
from driftguard.storage.files import write_atomically
from tests.monitored_site import MINUTE, NOON

CONSOLE = "https://ops.example.com/drift-guard"
PICTURES = {"before": b"\xff\xd8sharp", "after": b"\xff\xd8blurred"}


class Newsroom:
    """Keyword arguments are the monitor's keys, as TOML."""

    def __init__(self, folder, *channels, top=f"console_url = '{CONSOLE}'", now=NOON, **keys):
        folder.mkdir(exist_ok=True)
        self.path, self.now, self.window = folder / "monitors.toml", now, 0
        keys = {"source": "'in'", "reference": "'a.ref'", "window": 10, **keys}
        table = "\n".join(f"{key} = {value}" for key, value in keys.items())
        self.path.write_text(f"{top}\n[monitors.line]\nalerts = {list(channels)}\n{table}")
        self.config = load_config(self.path)
        self.monitor, self.folder = self.config.monitor("line"), StateFolder(self.config, "line")

    @contextmanager
    def incidents(self, after=MINUTE):
        self.now += after
        with Ledger(self.config.ledger) as ledger, ledger.begin() as session:
            yield Incidents(session, self.monitor, self.now)

    def drift(self, *segments, cause="blur", severity="page", worse=False):
        with self.incidents() as incidents:
            for segment in segments:
                self.window += 1
                for name, content in PICTURES.items():
                    write_atomically(self.folder.picture(self.window, name), content)
                incidents.because_of(self.window, [cause], "The images are blurred")
                detail = (
                    f"Likely cause: {cause}. The images have lost fine detail (sharpness -62%).\n"
                    + "Size of the shift: large, p = 1e-05 in the latest 10 images\n" * 6
                    + f"Report of window {self.window}: {self.folder.report_link(self.window)}"
                )
                if worse:
                    incidents.worsen("drift", segment, detail)
                else:
                    incidents.open("drift", segment, detail, severity)

    def recover(self, *segments, **options):
        with self.incidents() as incidents:
            for segment in segments:
                incidents.close("drift", segment, "The latest windows match.", **options)

    def deliver(self, failures=0):
        with Ledger(self.config.ledger) as ledger:
            deliveries = deliver(ledger, self.config, self.monitor, self.now)
        assert len(deliveries.failures) == failures, deliveries.failures
        return deliveries

    def queued(self):
        with Ledger(self.config.ledger) as ledger, ledger.begin() as session:
            return len(undelivered(session, "line"))
