"""A camera through a monitor at its defaults: seasons, slow faults, and a pass for each window."""

from dataclasses import replace

import pytest

import driftguard
from benchmarks.fixed_camera import FRAMES_PER_DAY, frames
from driftguard import Reference
from driftguard.backtest.replay import default_monitor, sent_by
from driftguard.monitoring.windows.memory import Memory
from driftguard.monitoring.windows.watch import Watch, WatchState
from tests.camera_faults import faulty
from tests.monitored_site import Site
from tests.pictures import save_all, scenes

WINDOW = 24
BACKGROUND, *PRODUCTS = scenes(7, seed=6)


def windows(count, products=PRODUCTS):
    images = list(frames(BACKGROUND, products, count * WINDOW, seed=1))
    return [images[at : at + WINDOW] for at in range(0, len(images), WINDOW)]


def replay(reference, footage):
    """What each window sends."""
    watch, state, sent = Watch(reference, default_monitor(WINDOW)), WatchState(), []
    for window in footage:
        step = watch.step(state, driftguard.score(window))
        state = step.state
        sent.append([(each.type, each.first_cause) for each in sent_by(step)])
    return sent


@pytest.fixture(scope="module")
def reference():
    return Reference.build(frames(BACKGROUND, PRODUCTS, 2 * FRAMES_PER_DAY, seed=0), ordered=True)


def test_another_product_is_one_notice_and_leaves_it_able_to_page():
    usual, other = ([product] * len(PRODUCTS) for product in PRODUCTS[:2])
    reference = Reference.build(frames(BACKGROUND, usual, 2 * FRAMES_PER_DAY, 0), ordered=True)
    *season, last = windows(9, other)
    *before, after = replay(reference, [*season, faulty(last, "dirt")])
    assert [each for sent in before for each in sent] == [("notice", "content")]
    assert after == [("page", "obstruction")]


@pytest.mark.parametrize(("name", "cause"), [("defocus", "blur"), ("dirt", "obstruction")])
def test_a_fault_that_grows_for_longer_than_the_past_is_kept_still_pages(reference, name, cause):
    footage = (faulty(window, name, at / 36) for at, window in enumerate(windows(36), 1))
    pages = [each for sent in replay(reference, footage) for each in sent if each[0] == "page"]
    assert set(pages) == {("page", cause)}


@pytest.mark.usefixtures("quick_publishing")
def test_passes_of_one_window_tell_the_story_that_a_replay_does(reference, tmp_path, webhook):
    story = [[], [], ["knock"], ["knock"], ["knock", "noise"], ["knock", "noise"], ["knock"]]
    story += [["knock"], [], [], []]
    site = Site(tmp_path, alerts=[webhook.url], silence="never", window=WINDOW)
    reference.save(site.folder / "line.ref")
    footage, posted = windows(len(story)), {}
    for number, names in enumerate(story):
        for name in names:
            footage[number] = faulty(footage[number], name)
        save_all(footage[number], site.incoming, f"window-{number:02}")
        site.run()
        while webhook.posts:
            posted[number] = webhook.posts.pop()["type"]
    assert posted == {2: "failure", 4: "failure", 7: "info", 9: "success"}
    replayed = {number: sent for number, sent in enumerate(replay(reference, footage)) if sent}
    assert replayed.keys() >= {2, 4, 9}
    assert [replayed[2], replayed[4]] == [[("page", "moved")], [("page", "noise")]]


def test_dirt_pages_on_a_camera_that_was_knocked(reference):
    healthy, *knocked = (faulty(w, "knock") if at else w for at, w in enumerate(windows(7)))
    sent = replay(reference, [healthy, *knocked[:4], *(faulty(w, "dirt") for w in knocked[4:])])
    assert [each for window in sent for each in window] == [
        ("page", "moved"),
        ("page", "obstruction"),
    ]


def test_the_past_gains_the_structure_block_soon_after_an_upgrade():
    new = driftguard.score(windows(1)[0])
    old, memory = replace(new, table=new.table.without("structure")), Memory()
    for scores in [old] * 20 + [new] * 6:
        memory = memory.after(scores, alerting=False, healthy=True)
    assert "structure" in memory.past().healthy.table
