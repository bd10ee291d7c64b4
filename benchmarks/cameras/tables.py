"""The benchmark's results as Markdown."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from benchmarks.cameras.faults import FAULTS
from benchmarks.cameras.measuring import Measured
from benchmarks.cameras.streams import ROLES, Event
from benchmarks.cameras.trials import (
    PAIRS,
    SLOW_FAULTS,
    SLOW_WINDOWS,
    WINDOWS_TO_PAGE,
    Outcome,
)
from benchmarks.data import print_table
from driftguard.backtest.replay import Sent

Results = Sequence[Measured]

TITLES = {
    "monitor": "A monitor at its defaults",
    "no-pixels": "A monitor whose reference was built from scores, without pixels",
    "format-1": "A monitor whose reference has neither pixels nor the structure block",
    "check": "`check` on each window by itself, with no past",
}
CAUGHT = ["Whole frame (first window)", "One place (first window)", "First cause right"]


def print_tables(results: Results, sections: Collection[str]) -> None:
    if "monitor" in sections:
        _by_stream(results, "monitor", with_peer="peer" in sections)
        _by_fault(results, with_peer="peer" in sections)
    if "events" in sections:
        _events(results)
    if "slow" in sections:
        _slow(results)
    if "second" in sections:
        _second(results)
    if "late" in sections:
        _late(results)
    for detector in TITLES:
        if detector in sections and detector != "monitor":
            _by_stream(results, detector, with_peer=False)


def _by_stream(results: Results, detector: str, with_peer: bool) -> None:
    def cells(group: Results) -> list[str]:
        figures = [each.figures[detector] for each in group]
        counts = ("healthy_windows", "false_pages", "windows_paging", "notices")
        peer = _joined(each.peer for each in group)
        return [
            *(f"{sum(getattr(each, count) for each in figures):,}" for count in counts),
            *_caught(_joined(each.sudden for each in figures)),
            *(_caught(peer)[:2] if with_peer else ()),
        ]

    header = ["Stream", "Healthy windows", "False pages", "Windows with one open", "Notices"]
    peer = ["ResNet-18 + MMD: whole frame", "One place"] if with_peer else []
    measured = [each for each in results if detector in each.figures]
    print_table(TITLES[detector], [*header, *CAUGHT, *peer], _rows(measured, cells))


def _by_fault(results: Results, with_peer: bool) -> None:
    groups = dict(_by_role([each for each in results if each.figures]))

    def row(name: str) -> list[str]:
        def of(lists: Iterable[list[Outcome]]) -> list[Outcome]:
            return [outcome for outcome in _joined(lists) if outcome.fault.name == name]

        own = [of(each.figures["monitor"].sudden for each in group) for group in groups.values()]
        peer = [_paged(of(each.peer for each in results))] if with_peer else []
        wrong = Counter(each.named for each in _joined(own) if each.windows and not each.right)
        return [
            _spoken(name),
            *map(_paged, own),
            _right(_joined(own)),
            ", ".join(f"{cause} {count}" for cause, count in wrong.most_common()),
            *peer,
        ]

    header = ["Fault", *(role.capitalize() for role in groups), CAUGHT[2], "Called instead"]
    peer = ["ResNet-18 + MMD, all streams"] if with_peer else []
    print_table("Paged within two windows (in the first)", [*header, *peer], map(row, FAULTS))


def _events(results: Results) -> None:
    rows = [
        [each.stream.name, each.stream.role, event.name, f"{event.first:,}", *_told(each, event)]
        for each in results
        for event in each.stream.events
    ]
    header = ["Stream", "Role", "Event", "From frame", "Right name", "Sent at its start"]
    print_table("Real events", [*header, "Pages by that name", "Once, in time"], rows)
    pages = [
        (each.stream.name, [_alert(*alert) for alert in each.alerts if alert[1].type == "page"])
        for each in results
    ]
    print_table(
        "Every page on the footage as it was filmed, with its window's last frame",
        ["Stream", "Pages"],
        [[name, "; ".join(sent)] for name, sent in pages if sent],
    )


def _told(measured: Measured, event: Event) -> list[str]:
    """A change of subject is no fault of the camera, so it is rightly a notice."""
    during = [(frames, sent) for frames, sent in measured.alerts if event.overlaps(frames)]
    # The window within which it begins is not counted as one of its chances.
    early = [
        (frames, sent)
        for frames, sent in during
        if frames[0] < event.first + WINDOWS_TO_PAGE * len(frames) and sent.type != "resolved"
    ]
    named = [(f, sent) for f, sent in during if sent.type == "page" and event.cause in sent.causes]
    if event.cause == "content":
        right = not named and any(sent.type == "notice" for _, sent in during)
    else:
        right = len(named) == 1 and named[0] in early and named[0][1].first_cause == event.cause
    sent = "; ".join(f"{sent.type}: {_alert(frames, sent)}" for frames, sent in early)
    return [event.cause, sent or "nothing", str(len(named)), "yes" if right else "no"]


def _alert(frames: list[int], sent: Sent) -> str:
    return f"{' + '.join(sent.causes)} at {frames[-1]:,}"


def _slow(results: Results) -> None:
    def cell(outcome: Outcome) -> str:
        if not outcome.windows:
            return "missed"
        called = "" if outcome.right else f", called {outcome.named}"
        return f"{outcome.windows / SLOW_WINDOWS:.0%}{called}"

    print_table(
        f"Faults that grow over {SLOW_WINDOWS} windows: how far each had grown when it paged",
        ["Stream", "Role", *(name.capitalize() for name in SLOW_FAULTS)],
        [[m.stream.name, m.stream.role, *map(cell, m.slow)] for m in results if m.slow],
    )


def _second(results: Results) -> None:
    def row(role: str, group: Results) -> list[str]:
        outcomes = _joined(each.second for each in group)
        pairs = ([each for each in outcomes if each.fault.name == name] for _, name in PAIRS)
        return [role.capitalize(), *map(_paged, pairs), _right(outcomes)]

    print_table(
        "A second fault while the first has a page open: paged within two windows (in the first)",
        ["Streams", *(_spoken(f"{first}, then {second}") for first, second in PAIRS), CAUGHT[2]],
        [row(*group) for group in _by_role(results)],
    )


def _late(results: Results) -> None:
    def row(role: str, group: Results, healthy: int) -> list[str]:
        false = _joined(each.late[healthy][1] for each in group)
        caught = _caught(_joined(each.late[healthy][0] for each in group))
        return [role.capitalize(), str(healthy + 1), *caught, f"{sum(false)} of {len(false)}"]

    print_table(
        "A monitor that starts hundreds of frames after its reference ends",
        ["Streams", "Fault from window", *CAUGHT, "Such starts that page with no fault"],
        [row(*group, healthy) for group in _by_role(results) for healthy in group[1][0].late],
    )


def _rows(results: Results, cells: Callable[[Results], list[str]]) -> Iterator[list[str]]:
    for role, group in _by_role(results):
        yield [f"**{role.capitalize()}**", *(f"**{cell}**" for cell in cells(group))]
        yield from ([each.stream.name, *cells([each])] for each in group)


def _by_role(results: Results) -> Iterator[tuple[str, Results]]:
    groups = ((role, [each for each in results if each.stream.role == role]) for role in ROLES)
    return ((role, group) for role, group in groups if group)


def _caught(outcomes: list[Outcome]) -> list[str]:
    return [
        _paged([each for each in outcomes if each.fault.whole_frame]),
        _paged([each for each in outcomes if not each.fault.whole_frame]),
        _right(outcomes),
    ]


def _paged(outcomes: list[Outcome]) -> str:
    paged = [each.windows for each in outcomes if each.windows]
    return f"{len(paged)} of {len(outcomes)} ({paged.count(1)})"


def _right(outcomes: list[Outcome]) -> str:
    paged = [each for each in outcomes if each.windows]
    return f"{sum(each.right for each in paged)} of {len(paged)}"


def _joined(lists: Iterable[list]) -> list:
    return [each for part in lists for each in part]


def _spoken(name: str) -> str:
    return name.replace("_", " ").capitalize().replace("jpeg", "JPEG")
