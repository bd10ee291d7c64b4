"""One result as one HTML page: no script, no outside request, and a size that has a bound."""

import base64
import html
import io
from collections import Counter
from datetime import UTC
from functools import cache

import jinja2
from PIL import Image

from driftguard.impact.impact import INTERVAL_RATE
from driftguard.rendering import charts, model_wording, pair_wording, wording
from driftguard.rendering.accuracy_chart import accuracy_chart
from driftguard.rendering.context import MonitorContext
from driftguard.rendering.impact_wording import explanation_sentence
from driftguard.rendering.lead import latecomers_sentence, lead
from driftguard.rendering.verdict import Verdict

_MOST_EXAMPLES = 8
_MOST_ROWS = 100  # of skipped files, of segments and of past windows
_MOST_REASONS = 5


def render_report(result: Verdict, context: MonitorContext | None = None) -> str:
    history = list(context.history)[-_MOST_ROWS:] if context else []
    episode = context.harm if context else None
    first, zone = lead(result, context), context.zone if context else UTC
    page = _template().render(
        result=result,
        plots=result.plots,
        context=context,
        zone=zone,
        lead=first,
        grade=first.grade,
        pair=result.examples.pair,
        latecomers=latecomers_sentence(result, context),
        answer=model_wording.answer(result, episode),
        explanation=explanation_sentence(first.verdict.explained_by),
        history=history,
        accuracy=accuracy_chart(history, zone),
        segments=context.segments if context else [],
        reasons=Counter(file.reason for file in result.skipped).most_common(_MOST_REASONS),
        most_examples=_MOST_EXAMPLES,
        most_rows=_MOST_ROWS,
    )
    return wording.encodable(page)


def render_for_notebook(result: Verdict) -> str:
    """The page in a frame, so that its style and the notebook's leave each other alone."""
    height = 420 if result.plots is None else 760
    return (
        f'<iframe sandbox title="driftguard report" srcdoc="{html.escape(render_report(result))}" '
        f'style="width: 100%; height: {height}px; border: 0"></iframe>'
    )


def jpeg_uri(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _png_uri(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _jpeg_size(jpeg: bytes) -> tuple[int, int]:
    return Image.open(io.BytesIO(jpeg), formats=["JPEG"]).size


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("driftguard.rendering"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        charts=charts,
        model=model_wording,
        pairs=pair_wording,
        shade_names=wording.SHADE_NAMES,
        interval_rate=INTERVAL_RATE,
        period=wording.period,
        grade_names=wording.GRADE_NAMES,
        notice=wording.NOTICE,
    )
    environment.filters.update(
        counted=wording.counted,
        effect_figure=wording.effect_figure,
        figure=wording.figure,
        file_name=wording.file_name,
        grade=wording.grade,
        jpeg_uri=jpeg_uri,
        jpeg_size=_jpeg_size,
        png_uri=_png_uri,
        p_statement=wording.p_statement,
        shade=wording.shade,
        logged_facts=model_wording.logged_facts,
        moment=wording.moment,
        p_figure=wording.p_figure,
        percent=wording.percent,
        shortened=wording.shortened,
        size=wording.size,
    )
    return environment.get_template("report.html")
