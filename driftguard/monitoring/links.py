"""The console's addresses. Paths are relative, so that it works under any prefix."""

from urllib.parse import quote, urlencode

from driftguard.monitoring.config.file import Config


def report_path(monitor: str, window: int) -> str:
    """Below `reports`, in the state folder and in the console alike."""
    return f"{quote(monitor)}/{window:06}.html"


def segment_path(monitor: str, segment: str) -> str:
    return f"segment?{urlencode({'monitor': monitor, 'segment': segment})}"


def segment_shortcut(monitor: str, segment: str) -> str:
    """Leads to `segment_path` without an `&`, which Evidently turns into `&amp;` in a link."""
    return f"segment/{quote(monitor)}?{urlencode({'segment': segment})}"


def incident_path(incident: int) -> str:
    return f"incidents/{incident}"


def console_link(config: Config, path: str = "") -> str | None:
    """None where nobody has said where the console is."""
    return config.console_url and f"{config.console_url.rstrip('/')}/{path}"
