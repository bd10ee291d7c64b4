"""From one window after another to pages and notices. It needs no ledger, so a replay uses it too.

Three things hold a drift incident open. A camera's faults, and harm to the model, are judged window
by window. The shift of the images as a whole is a matter of mounting evidence, and is only a notice
for a camera, or where harm is judged.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Literal

from driftguard.diagnosis.cause import CauseKind
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.windows.evidence import AlertRule, Evidence
from driftguard.monitoring.windows.faults import Followed, OpenFault, follow
from driftguard.monitoring.windows.grading import Grading, gravest
from driftguard.monitoring.windows.harm import Harm, harm_of_the_latest
from driftguard.monitoring.windows.memory import Memory
from driftguard.monitoring.windows.sequential import SequentialTest, Weighed
from driftguard.reference.criteria import DEFAULT_ALPHA, Criteria
from driftguard.rendering.verdict import Severity

if TYPE_CHECKING:
    from driftguard.features.scores import Scores
    from driftguard.reference.reference import Reference
    from driftguard.reference.result import Result

# Weather comes and goes, and a notice is not to be sent again at every turn of it.
CALM_WINDOWS_TO_END_A_NOTICE = 8
# Of independent images: under this effect, causes are too unsteady to tell as news.
CLEAR_EFFECT = 0.5
EFFECT_NOISE = 0.25


@dataclass(frozen=True)
class WatchState:
    evidence: Evidence = field(default_factory=Evidence)
    shift: Severity = "none"  # of the shift as a whole, while its evidence is alerting
    faults: tuple[OpenFault, ...] = ()
    harm: Harm = field(default_factory=Harm)
    memory: Memory = field(default_factory=Memory)


@dataclass(frozen=True)
class News:
    event: Literal["opened", "worsened", "eased", "closed"]
    severity: Severity  # of the incident that it concerns
    kinds: tuple[CauseKind, ...] = ()  # that are new, worse or over
    silent: bool = False  # a notice that gives way to a page, or goes on after it


@dataclass(frozen=True)
class Step:
    result: Result
    grounds: Result  # the same, or that of the latest windows together
    state: WatchState
    severity: Severity  # of the incident that is open after it
    news: tuple[News, ...]
    level: float  # of evidence
    healthy: bool


class Watch:
    def __init__(self, reference: Reference, monitor: Monitor, n_segments: int = 1) -> None:
        self._reference, self._monitor = reference, monitor
        self.rule = AlertRule.for_budget(monitor.false_alert_every, n_segments)
        self._camera = reference.judge.choice(monitor.criteria().consecutive).camera
        self._grading = Grading(monitor.page_on)
        model = reference.judge.model
        self._knows_accuracy = model is not None and model.reference_accuracy is not None

    def step(
        self, state: WatchState, scores: Scores, unreadable_share: float | None = None
    ) -> Step:
        judge, findings = self._reference.judge, None
        if self._camera:
            findings = judge.examine(scores, state.memory.past(), [f.kind for f in state.faults])

        @cache
        def check(alpha: float) -> Result:
            criteria = self._criteria(state, alpha)
            return judge.check(
                scores, criteria, findings=findings, unreadable_share=unreadable_share
            )

        def weigh() -> Weighed:
            test = SequentialTest(self._reference, self.rule_in(state), self._monitor, findings)
            return test.weigh(scores, check, state.evidence, state.memory.since_last_incident())

        strict = check(self.rule.gross_p_value) if self._camera else None
        if strict and strict.calibration == "time_order":
            weighed, followed = _of_camera(state, strict, weigh)
        else:
            weighed = weigh()
            followed = _causes_followed(state, weighed)

        grading = self._grading
        result, grounds = map(grading.graded, (weighed.result, weighed.together or weighed.result))
        shift: Severity = "none"
        if weighed.evidence.alerting:
            own = "none" if result.faults else grading.of_drift(grounds)
            no_verdict = grounds.status == "insufficient_data"
            harm_is_known = self._knows_accuracy if no_verdict else grounds.impact is not None
            least = grading.of_kinds((), tolerable=strict is not None or harm_is_known)
            # A shift that paged only because the outputs were missing ends when they are back.
            back = state.harm.estimated and result.impact and self._monitor.page_on is None
            shift = gravest(["none" if back else state.shift, own, least])
        harm_together = self._harm_together(state, result, scores)
        harm = state.harm.after(result, harm_together)
        if harm.open:
            grounds = harm_together or (result if result.harmful else grounds)
        after = WatchState(weighed.evidence, shift, followed.open, harm)
        severity = self.severity(after)
        # A fault that the floor keeps quiet must still not be learned as normal.
        faulty = followed.open or (findings and findings.faults)
        healthy = None if result.status == "insufficient_data" else not faulty
        memory = state.memory.after(scores, alerting=severity != "none", healthy=healthy)
        level = -math.log(self.rule.gross_p_value) if result.faults else weighed.evidence.level
        told = _with_harm(self._told(followed, severity), state, after, self.severity(state))
        news = _news(self.severity(state), severity, told, grounds)
        after = replace(after, memory=memory)
        return Step(result, grounds, after, severity, news, level, bool(healthy))

    def severity(self, state: WatchState) -> Severity:
        """Of the incident that this state holds open."""
        kinds = [fault.kind for fault in state.faults]
        # The causes of independent images' shift stand in for faults, and the shift is graded.
        tolerable = self._knows_accuracy and not self._camera
        faults = self._grading.of_kinds(kinds, tolerable=tolerable) if kinds else "none"
        return gravest([state.shift, faults, "page" if state.harm.open else "none"])

    def rule_in(self, state: WatchState) -> AlertRule:
        if self._camera and self.severity(state) == "notice":
            return replace(self.rule, calm_windows=CALM_WINDOWS_TO_END_A_NOTICE)
        return self.rule

    def _told(self, followed: Followed, severity: Severity) -> Followed:
        """A kind that would not open a page is no reason to page again."""
        if severity != "page":
            return followed
        pages = partial(self._grading.of_kinds, tolerable=False)
        new, worse = (
            tuple(kind for kind in kinds if pages([kind]) == "page")
            for kinds in (followed.new, followed.worse)
        )
        return followed._replace(new=new, worse=worse)

    def _criteria(self, state: WatchState, alpha: float) -> Criteria:
        """However loosely a lasting shift is checked, harm must pass the budget to begin."""
        harm_alpha = DEFAULT_ALPHA if state.harm.open else self.rule.gross_p_value
        return replace(self._monitor.criteria(alpha), harm_alpha=harm_alpha)

    def _harm_together(self, state: WatchState, result: Result, scores: Scores) -> Result | None:
        if state.harm.open or result.harmful:
            return None
        earlier = state.memory.latest_windows(state.harm.windows_since)
        criteria = self._criteria(state, DEFAULT_ALPHA)
        if state.evidence.alerting and not self._camera:
            # This drift has passed the budget already, and would page but for the estimate.
            criteria = replace(criteria, harm_alpha=DEFAULT_ALPHA)
        return harm_of_the_latest(self._reference, result.impact, scores, earlier, criteria)


def _of_camera(
    state: WatchState, strict: Result, weigh: Callable[[], Weighed]
) -> tuple[Weighed, Followed]:
    if strict.status == "insufficient_data":
        return Weighed(strict, state.evidence), Followed(state.faults)
    seen = {fault.kind: fault.strength for fault in strict.faults}
    followed = follow(state.faults, seen, [fault.kind for fault in strict.faults if fault.sudden])
    # A faulty window says nothing of the scene, and nor does one with the fault's last frames.
    if strict.faults or (followed.open and not state.evidence.alerting):
        return Weighed(strict, replace(state.evidence, calm_windows=0)), followed
    weighed = weigh()
    together = weighed.together and replace(weighed.together, faults=())
    return Weighed(replace(weighed.result, faults=()), weighed.evidence, together), followed


def _causes_followed(state: WatchState, weighed: Weighed) -> Followed:
    """Independent images have no faults apart from their shift, so its causes stand for them."""
    if not weighed.evidence.alerting:
        return Followed((), ended=tuple(fault.kind for fault in state.faults))
    result = weighed.together or weighed.result
    kinds = [cause.kind for cause in result.causes]
    known = [fault.kind for fault in state.faults]
    # "content" is also the answer for a fault that is too mild or too mixed to name.
    unclear = result.effect < CLEAR_EFFECT or kinds[:1] == ["content"]
    if not kinds or (known and unclear and known != kinds):
        return Followed(state.faults)
    followed = follow(state.faults, dict.fromkeys(kinds, result.effect + EFFECT_NOISE))
    if any(fault.just_told for fault in state.faults) and known == ["content"]:
        return Followed(followed.open[-len(kinds) :])  # the same trouble, now seen in full
    return followed._replace(ended=tuple(kind for kind in followed.ended if kind != "content"))


def _with_harm(told: Followed, before: WatchState, after: WatchState, was: Severity) -> Followed:
    """Harm that begins during a page for something else is news by itself."""
    if after.harm.open and not before.harm.open and was == "page":
        return told._replace(new=tuple(dict.fromkeys((*told.new, "predictions"))))
    return told


def _news(
    before: Severity, after: Severity, followed: Followed, grounds: Result
) -> tuple[News, ...]:
    if before == after:
        if after == "none":
            return ()
        if worse := (*followed.new, *followed.worse):
            return (News("worsened", after, worse),)
        return (News("eased", after, followed.ended),) if followed.ended else ()
    kinds = followed.new or tuple(cause.kind for cause in grounds.causes)
    closed = News("closed", before, followed.ended, silent=after == "page")
    opened = News("opened", after, kinds, silent=before == "page")
    return tuple(news for news in (closed, opened) if news.severity != "none")
