"""A backtest from start to finish. It reads the footage and writes nothing."""

from dataclasses import dataclass
from functools import partial

from driftguard.backtest import advice
from driftguard.backtest.findings import Findings
from driftguard.backtest.footage import Footage, Scored, frame_of
from driftguard.backtest.progress import Track, in_one_step
from driftguard.backtest.recommending import WINDOW, Recommendation
from driftguard.backtest.references import References, first_stretch
from driftguard.backtest.request import Request
from driftguard.backtest.timeline import timeline
from driftguard.errors import DriftguardError
from driftguard.reference.reference import Reference
from driftguard.storage.names import public_name

LEAST_WINDOWS = 2


@dataclass(frozen=True)
class Backtest:
    findings: Findings
    reference: Reference  # the recommended one


def run_backtest(request: Request, track: Track) -> Backtest:
    footage = in_one_step(track, "Listing the footage", partial(Footage.of, request))
    window = request.window or WINDOW
    length = 0 if request.reference else request.reference_length or first_stretch(footage)
    _require_enough(request, len(footage.items), length, window)

    references, first = References(request, track), footage.items[:length]
    given = request.reference
    reference = references.given(given) if given else references.built(first)
    scored = Scored.of(footage.items[length:], reference, request.keep_pixels, track)
    _require_enough(request, length + len(scored.items), length, window)

    recommendation = Recommendation(scored, reference, window, track)
    # Settings are weighed by the faults that they catch, and staging those takes pixels.
    if footage.has_pixels and not (given or request.reference_length):
        recommendation.try_longer_reference(
            lambda added: references.built([*first, *scored.items[:added]])
        )
    if footage.has_pixels and not request.window:
        recommendation.try_another_window()
    best = recommendation.best
    skipped = [*(() if given else reference.scores.skipped), *scored.skipped]
    start = scored.items[best.replay.windows[0].frames.start]
    findings = Findings(
        source=public_name(request.source),
        n_images=footage.n_found,
        first=frame_of(footage.items[0]),
        first_replayed=frame_of(start),
        last=frame_of(footage.items[-1]),
        recommended=best.trial,
        reason=advice.reason(best.trial, recommendation.reasons),
        trials=tuple(recommendation.trials),
        windows=tuple(judged.severity for judged in best.replay.windows),
        timeline=tuple(timeline(best.replay, scored, first)),
        faults=tuple(best.faults),
        notes=(
            *advice.notes_on_footage(footage, skipped, scored.n_in_reference),
            *advice.notes_on_replay(best, footage),
        ),
        configuration=advice.configuration(
            request, footage, best.trial, references.file, start.time
        ),
    )
    return Backtest(findings, best.replay.reference)


def _require_enough(request: Request, count: int, length: int, window: int) -> None:
    if count < (needed := length + LEAST_WINDOWS * window):
        span = " in that span of time" if request.since or request.until else ""
        beside = " that are not in the reference" if request.reference else ""
        reference = f"{length:,} for the reference and " if length else ""
        raise DriftguardError(
            f"{public_name(request.source)} has too little footage{span}: {count:,} usable "
            f"images{beside}. A backtest needs {needed:,}, which is {reference}{LEAST_WINDOWS} "
            f"windows of {window}."
        )
