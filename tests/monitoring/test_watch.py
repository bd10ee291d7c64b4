"""The rules that turn a camera's verdicts into news, on verdicts that are written out."""

from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from driftguard.diagnosis.cause import Cause, Fault
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.windows.watch import CALM_WINDOWS_TO_END_A_NOTICE, Watch, WatchState
from tests.reporting.results import drifted, healthy

CALM, SEASON = "calm", "season"


class Frames(list):
    """Stands for scores, and holds what their window is to show. A sudden fault is negative."""

    table = ()

    def concat(self, windows):
        return Frames(shown for window in windows for shown in window)


class ScriptedJudge:
    model = None

    def __init__(self):
        self.pasts = []

    def choice(self, _):
        return SimpleNamespace(camera=True)

    def examine(self, frames, past, ongoing):
        self.pasts.append(past)

    def check(self, frames, criteria, **_):
        (shown,) = frames
        if shown == CALM:
            return drifted(**vars(healthy()) | {"calibration": "time_order"})
        shown = {} if shown == SEASON else shown
        faults = tuple(Fault(kind, abs(at), sudden=at < 0) for kind, at in shown.items())
        causes = tuple(Cause(fault.kind, "") for fault in faults) or (Cause("darker", ""),)
        return drifted(p_value=1e-9, calibration="time_order", faults=faults, causes=causes)


def replay(windows, state=None, judge=None, **keys):
    """By window, the messages that would be sent."""
    watch = Watch(SimpleNamespace(judge=judge or ScriptedJudge()), Monitor.model_construct(**keys))
    state, told = state or WatchState(), {}
    for number, shown in enumerate(windows):
        step = watch.step(state, Frames([shown]))
        state = step.state
        for news in step.news:
            if not news.silent:
                told[number] = " ".join([news.severity, news.event, *news.kinds])
    return told


def test_a_season_is_one_notice_through_spells_of_calm():
    spell = [CALM] * (CALM_WINDOWS_TO_END_A_NOTICE - 1)
    windows = [CALM, SEASON, SEASON, *spell, SEASON, *spell, CALM]
    assert replay(windows) == {1: "notice opened darker", len(windows) - 1: "notice closed"}


def test_a_fault_pages_in_a_season_and_the_notice_goes_on_unsaid():
    assert replay([SEASON, {"blur": 1}, {"blur": 1}, SEASON, SEASON, SEASON]) == {
        0: "notice opened darker",
        1: "page opened blur",
        4: "page closed blur",
    }


def test_the_windows_in_which_a_fault_begins_and_ends_make_no_news_of_their_own():
    assert replay([SEASON, {"blur": 1}, {"blur": 3}, {"blur": 3}, CALM, CALM, CALM]) == {
        0: "notice opened darker",
        1: "page opened blur",
        5: "page closed blur",
    }
    assert replay([{"blur": 1}, SEASON, CALM, CALM]) == {
        0: "page opened blur",
        2: "page closed blur",
    }


def test_a_slow_worsening_pages_at_each_doubling():
    told = replay([{"blur": 1.2**step} for step in range(10)])
    assert told == {0: "page opened blur", 5: "page worsened blur"}


def test_each_fault_ends_by_itself_and_is_news_if_it_returns():
    both, one = {"blur": 1, "moved": 1}, {"moved": 1}
    assert replay([one, one, both, one, both, one, one, both]) == {
        0: "page opened moved",
        2: "page worsened blur",
        6: "page eased blur",
        7: "page worsened blur",
    }


def test_page_on_decides_what_pages():
    assert replay([SEASON], page_on="any") == {0: "page opened darker"}
    assert replay([SEASON], page_on=("darker",)) == {0: "page opened darker"}
    assert replay([{"color": 1}, {"color": 1, "blur": 1}], page_on=("blur",)) == {
        0: "notice opened color",
        1: "page opened blur",
    }
    assert replay([{"blur": 1}, {"blur": 1, "color": 1}], page_on=("blur",)) == {
        0: "page opened blur"
    }


def test_a_second_knock_pages_once_the_first_has_settled():
    knocked, askew = {"moved": -1}, {"moved": 1}
    assert replay([knocked, knocked, askew, askew, knocked, knocked, knocked, askew]) == {
        0: "page opened moved",
        4: "page worsened moved",
    }


def test_the_healthy_past_holds_no_window_of_a_fault_nor_the_one_before():
    judge = ScriptedJudge()
    replay([CALM, SEASON, SEASON, {"blur": 1}, CALM, {"blur": 1}, {"blur": 1}], judge=judge)
    assert judge.pasts[-1].healthy == [CALM, SEASON]


FAULTS = st.dictionaries(st.sampled_from(["blur", "blank", "moved"]), st.floats(1, 9), min_size=1)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from([CALM, SEASON]) | FAULTS, max_size=10))
def test_every_fault_is_paged_for_and_every_page_ends(windows):
    paged, is_open = set(), False
    told = replay([*windows, CALM, CALM])
    for number, shown in enumerate([*windows, CALM, CALM]):
        severity, event, *kinds = told.get(number, "none none").split()
        if severity == "page":
            assert is_open == (event != "opened")
            is_open = event != "closed"
            paged = paged | {*kinds} if event in ("opened", "worsened") else paged - {*kinds}
        assert isinstance(shown, str) or set(shown) <= paged
    assert not is_open
