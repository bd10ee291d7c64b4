"""A backtest as one HTML page: no script, no outside request, and a size that has a bound."""

from datetime import tzinfo
from itertools import groupby

import jinja2

from driftguard.backtest import wording
from driftguard.backtest.findings import Findings
from driftguard.rendering.report import jpeg_uri
from driftguard.rendering.wording import counted, encodable, file_name, shortened


def render_backtest(findings: Findings, zone: tzinfo) -> str:
    packages = ("driftguard.backtest", "driftguard.rendering")  # the second has the style sheet
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*map(jinja2.PackageLoader, packages)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=counted, file_name=file_name, jpeg_uri=jpeg_uri, shortened=shortened
    )
    stretches = [(severity, len([*run])) for severity, run in groupby(findings.windows)]
    page = environment.get_template("backtest.html").render(
        findings=findings, stretches=stretches, wording=wording, zone=zone
    )
    return encodable(page)
