"""What is said of the user's model and of their metadata, the same in every output."""

from collections.abc import Sequence

from driftguard.diagnosis.cause import Explanation
from driftguard.impact.impact import Impact, PredictionChange

HURT = "The model is hurt"
_MEASURES = {
    "confidence": "its confidence",
    "count": "the number of boxes in an image",
    "size": "the size of a box",
}


def accuracy_sentence(impact: Impact) -> str:
    estimate = (
        f"accuracy is estimated at {impact.accuracy:.0%} ({impact.low:.0%} to {impact.high:.0%}), "
        f"against {impact.reference_accuracy:.0%} on the reference"
    )
    if impact.harmful:
        return f"{HURT}: its {estimate}."
    if impact.loss > impact.max_accuracy_loss:
        return f"The model may be hurt, but these images are too few to be sure: its {estimate}."
    return f"The model is not hurt: its {estimate}."


def changes_sentence(changes: Sequence[PredictionChange]) -> str:
    """Empty if there are none."""
    clauses: list[str] = []
    for rose, how in ((True, "more"), (False, "less")):
        chosen = [change for change in changes if change.measure == "class" and change.rose == rose]
        if chosen:
            named = _listed([f"{class_name(c)} ({movement(c)})" for c in chosen])
            clauses.append(f"{'it' if clauses else 'the model'} predicts {named} {how} often")
    for change in (change for change in changes if change.measure != "class"):
        measure = _MEASURES[change.measure]
        measure = measure if clauses else measure.replace("its", "the model's")
        clauses.append(f"{measure} {'rose' if change.rose else 'fell'} ({movement(change)})")
    text = "; ".join(clauses)
    return text and f"{text[0].upper()}{text[1:]}."


def class_name(change: PredictionChange) -> str:
    return f"class {change.name}" if str(change.name).isdecimal() else str(change.name)


def movement(change: PredictionChange) -> str:
    spelling = {"class": ".0%", "size": ".1%", "count": ".1f"}.get(change.measure, ".2f")
    unit = " of the frame" if change.measure == "size" else ""
    return f"from {change.reference:{spelling}} to {change.batch:{spelling}}{unit}"


def explanation_sentence(explanations: Sequence[Explanation]) -> str:
    """Empty if there are none."""
    if not explanations:
        return ""
    named = _listed([f"{each.column} {each.value}" for each in explanations])
    if explanations[0].extent == "new":
        return f"They are all from {named}, which the reference has not seen."
    how = "all" if explanations[0].extent == "all" else "mostly"
    return f"The changed images are {how} from {named}."


def _listed(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"
