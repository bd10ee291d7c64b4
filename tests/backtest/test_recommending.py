"""The choice among settings, on replays whose outcomes are written out."""

from types import SimpleNamespace

import pytest

from driftguard.backtest import recommending
from driftguard.backtest.replay import Judged, Replay, Sent
from tests.backtest.footage import START, STEP

FRAMES, ONSET = 2400, 1200


def reference_of(length):
    return SimpleNamespace(info=SimpleNamespace(n_images=length))


@pytest.fixture
def recommended(monkeypatch):
    def recommended(outcomes, step=STEP):
        """`outcomes`: by window and reference length, the faults caught of 10, and the alerts."""

        def replay(reference, scores, window, track, start=0):
            _, alerts = outcomes[window, reference.info.n_images]
            spans = [range(first, first + window) for first in range(start, FRAMES, window)]
            sent = ([Sent(alerts[at], (), "") for at in alerts if at in span] for span in spans)
            judged = (Judged(span, None, "", each) for span, each in zip(spans, sent, strict=True))
            return Replay(reference, None, tuple(judged))

        def try_faults(staged, replay, track):
            caught, _ = outcomes[len(replay.windows[0].frames), replay.reference.info.n_images]
            return [SimpleNamespace(tried=10, caught=caught)]

        monkeypatch.setattr(Replay, "of", replay)
        monkeypatch.setattr(recommending, "stage_faults", lambda *_: [SimpleNamespace(onset=ONSET)])
        monkeypatch.setattr(recommending, "try_faults", try_faults)
        items = [SimpleNamespace(time=START + index * step) for index in range(FRAMES)]
        footage = SimpleNamespace(scores=None, items=items)
        choice = recommending.Recommendation(footage, reference_of(600), 24, None)
        choice.try_longer_reference(lambda added: reference_of(600 + added))
        choice.try_another_window()
        assert len(choice.trials) == len(outcomes)
        return choice.best.trial.window, choice.best.trial.reference_length

    return recommended


def test_a_window_is_halved_if_it_fills_slowly_and_nothing_is_lost(recommended):
    assert recommended({(24, 600): (10, {}), (12, 600): (10, {})}) == (12, 600)
    assert recommended({(24, 600): (10, {}), (12, 600): (9, {})}) == (24, 600)
    assert recommended({(24, 600): (10, {}), (12, 600): (10, {900: "page"})}) == (24, 600)
    assert recommended({(24, 600): (10, {})}, step=STEP / 600) == (24, 600)


def test_longer_ones_are_taken_if_they_catch_more(recommended):
    assert recommended({(24, 600): (7, {}), (24, 1200): (8, {}), (48, 1200): (9, {})}) == (48, 1200)
    assert recommended({(24, 600): (7, {}), (24, 1200): (7, {}), (48, 600): (7, {})}) == (24, 600)


def test_a_longer_reference_is_taken_if_it_spares_a_later_notice(recommended):
    outcomes = {(24, 600): (10, {900: "notice"}), (24, 1200): (10, {})}
    assert recommended(outcomes, step=STEP / 600) == (24, 1200)


def test_footage_that_paged_is_not_learned_and_a_page_is_not_tuned_away(recommended):
    assert recommended({(24, 600): (7, {100: "page"}), (48, 600): (9, {})}) == (24, 600)
