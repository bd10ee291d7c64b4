"""The answer to "is the model hurt?", for outputs that show the figures beside it."""

from typing import NamedTuple

from driftguard.impact.impact import Impact, PredictionChange
from driftguard.rendering.context import HarmEpisode
from driftguard.rendering.impact_wording import accuracy_sentence, class_name
from driftguard.rendering.verdict import Example, Verdict
from driftguard.rendering.wording import clipped, figure, shortened

_MOST_METADATA = 8
_LONGEST_SUMMARY = 2000
_DETECTOR_MEASURES = {
    "count": "Boxes in an image",
    "size": "Size of a box, of the frame",
    "confidence": "Confidence of a box",
}


class Answer(NamedTuple):
    word: str
    tone: str  # a grade
    reason: str


def answer(result: Verdict, episode: HarmEpisode | None = None) -> Answer | None:
    """None where there is no model to speak of."""
    impact = result.impact
    if impact and impact.harmful:
        also = " Harm pages even where no drift is found." if result.status == "ok" else ""
        reason = f"This is a page: {_loss(impact)}, and chance does not explain it.{also}"
        return Answer("Yes", "harm", reason)
    if episode:
        return Answer(
            "Yes" if episode.pooled else "Not cleared yet", "harm", episode_sentence(episode)
        )
    if impact is None:
        return _without_an_estimate(result)
    if impact.loss > impact.max_accuracy_loss:
        doubt = f"{_loss(impact)}, but these images are too few to rule out chance"
        return Answer("Perhaps", "insufficient_data", _with_severity(doubt, result))
    return Answer("No", "ok", _with_severity(_loss(impact), result))


def episode_sentence(episode: HarmEpisode) -> str:
    """For a window that is not harmful by itself."""
    if (pooled := episode.pooled) is None:
        return "The page stays open: earlier windows proved harm, and this one does not end it."
    return (
        f"This is a page: this window alone proves no harm, but the latest {pooled.n_images:,} "
        f"images together do, with an estimated accuracy of {estimate(pooled)}."
    )


def summary_within(result: Verdict, episode: HarmEpisode | None) -> str:
    """The result's summary, which must not clear a model that its monitor holds to be hurt."""
    summary = result.summary
    if episode and not result.harmful:
        summary = f"{_without_accuracy(result)} {episode_sentence(episode)}"
    return shortened(summary, _LONGEST_SUMMARY)


def estimate(impact: Impact) -> str:
    return f"{impact.accuracy:.0%} ({interval(impact)})"


def interval(impact: Impact) -> str:
    return f"{impact.low:.0%} to {impact.high:.0%}"


def findings(result: Verdict) -> list[str]:
    """What is found of the images, without what is said of the model's accuracy."""
    return [cause.message for cause in result.causes] or [_without_accuracy(result)]


def is_detector(result: Verdict) -> bool:
    examples = (*result.examples.novel, *result.examples.typical)
    return any(example.n_boxes is not None for example in examples)


def change_row(change: PredictionChange, detector: bool) -> tuple[str, str, str]:
    """What moved, its figure in the reference, and that in the batch."""
    if change.measure == "class":
        subject = f"Share of {clipped(class_name(change))}"
    else:
        subject = _DETECTOR_MEASURES[change.measure] if detector else "Confidence"
    spelling = {"class": ".0%", "size": ".1%", "count": ".1f"}.get(change.measure, ".2f")
    return subject, f"{change.reference:{spelling}}", f"{change.batch:{spelling}}"


def logged_facts(example: Example, result: Verdict) -> list[tuple[str, str]]:
    """What was logged beside an image. Of its metadata, what explains the shift comes first."""
    facts = {
        "id": example.id and clipped(example.id),
        "predicted": example.predicted and clipped(example.predicted),
        "confidence": None if example.confidence is None else f"{example.confidence:.2f}",
        "found": None if example.n_boxes is None else _boxes(example.n_boxes),
        "label": example.label and clipped(example.label),
    }
    explaining = {each.column for each in result.explained_by}
    metadata = sorted(example.metadata, key=lambda cell: cell[0] not in explaining)
    return [
        *((name, text) for name, text in facts.items() if text),
        *((clipped(column), clipped(value)) for column, value in metadata[:_MOST_METADATA]),
    ]


def _without_accuracy(result: Verdict) -> str:
    sentence = accuracy_sentence(result.impact) if result.impact else ""
    return result.summary.removesuffix(sentence).strip()


def _without_an_estimate(result: Verdict) -> Answer | None:
    if not (result.prediction_changes or any(t.name == "predictions" for t in result.tests)):
        return None
    reason = (
        "A detector's boxes are compared, but no accuracy is estimated for them."
        if is_detector(result)
        else "Its predictions are compared, but an estimate takes labels in the reference."
    )
    return Answer("Not known", "unknown", reason)


def _with_severity(finding: str, result: Verdict) -> str:
    if result.severity == "notice":
        return f"This is a notice, and nobody needs to be woken: {finding}."
    why = "the camera has a fault" if result.faults else "the monitor's page_on asks for it"
    page = f" This is a page all the same, because {why}." if result.severity == "page" else ""
    return f"{finding[0].upper()}{finding[1:]}.{page}"


def _loss(impact: Impact) -> str:
    loss, limit = figure(round(100 * impact.loss, 1), 2), figure(100 * impact.max_accuracy_loss)
    if round(100 * impact.loss, 1) <= 0:
        return "no loss of accuracy is found"
    side = "over" if impact.loss > impact.max_accuracy_loss else "within"
    return f"the loss of {loss} point{'' if loss == '1' else 's'} is {side} the limit of {limit}"


def _boxes(count: int) -> str:
    return "1 box" if count == 1 else f"{count:,} boxes"
