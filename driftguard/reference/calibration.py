"""The one place that chooses a check's calibrator, and says why."""

from typing import NamedTuple

from driftguard.reference.baseline import Baseline
from driftguard.reference.criteria import Consecutive
from driftguard.reference.order import Order
from driftguard.stats.calibrator import Calibrator
from driftguard.stats.time_order import MIN_IMAGES

_DRAWS = "Compared with random draws from the reference"
_STRETCHES = "Compared with the reference's own stretches of time"
_SAY_ORDERED = "If it is one camera over time, build it with ordered=True or --ordered."


class Choice(NamedTuple):
    calibrator: Calibrator
    reason: str
    doubt: str | None = None  # why a verdict of drift may be a false alarm
    camera: bool = False  # over time, so that only its faults are worth waking someone for


def choose_calibrator(
    baseline: Baseline, order: Order, consecutive: Consecutive, batch_has_groups: bool
) -> Choice:
    in_time = order.is_time if consecutive == "if_time" else consecutive is True
    draws, count = baseline.permutation, len(baseline.sample)
    if in_time and count < MIN_IMAGES:
        too_few = f"time order takes a reference of {MIN_IMAGES} images, and this one has {count}"
        doubt = (
            f"Batches are not judged in time order: {too_few}. Expect false alarms from a camera."
        )
        # Running names alone do not say that anyone is counting on time order.
        expected = consecutive is True or order.evidence != "running_names"
        warranted = expected or baseline.images_look_dependent
        return Choice(draws, f"{_DRAWS}: {too_few}.", doubt if warranted else None)

    # Where neighbours are not alike, permutation is exact and catches more.
    alike = baseline.groups_look_dependent if batch_has_groups else baseline.images_look_dependent
    if not alike:
        return Choice(draws, f"{_DRAWS}, whose neighbours are no more alike than any two of it.")
    if in_time:
        return Choice(baseline.time_order, _why_stretches(order), camera=True)

    doubt = (
        "The reference's images follow on from each other. If this batch is one stretch of one "
        "camera, drift may be a false alarm: build the reference as ordered."
    )
    explained = order.evidence == "kinds" and not baseline.dependent_within_kinds
    warranted = baseline.sample.groups is None and not explained
    camera = order.is_time and consecutive == "unsaid"
    return Choice(draws, _why_draws(order), doubt if warranted else None, camera)


def _why_stretches(order: Order) -> str:
    if not order.is_time:
        return f"{_STRETCHES}, because consecutive=True or --consecutive asks for it."
    reason = f"{_STRETCHES}, because its neighbours are alike and {order.grounds}."
    if order.evidence != "running_names":
        return reason
    return f"{reason} If they are only sorted by kind, turn `consecutive` off."


def _why_draws(order: Order) -> str:
    if order.is_time:
        return (
            f"{_DRAWS}, although {order.grounds}, because `consecutive` is not on. "
            "Turn it on if each batch is one stretch of time."
        )
    if order.evidence == "kinds":
        return f"{_DRAWS}: {order.grounds}, so their order is not time. {_SAY_ORDERED}"
    return (
        f"{_DRAWS}: its neighbours are alike, but {order.grounds}, so it is unsure whether their "
        f"order is time. {_SAY_ORDERED}"
    )
