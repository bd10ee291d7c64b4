"""Segments, and the versions of their references."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest
from PIL import ImageOps

from driftguard.errors import DriftguardError, DriftguardWarning
from driftguard.features.settings import Settings
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.references.accepting import accepted
from driftguard.monitoring.references.copies import load_reference
from driftguard.monitoring.references.versions import Versions
from driftguard.monitoring.run import run_monitor
from driftguard.reference.reference import Reference
from tests.monitored_site import HOUR, MINUTE, NOON, Site, healthy_reference, names
from tests.pictures import blurred, clips, scenes

pytestmark = [
    pytest.mark.usefixtures("quick_publishing"),
    pytest.mark.filterwarnings("ignore:With only"),
]


def accept(versions, windows, add):
    return versions.add(accepted(versions, windows, add=add))


@contextmanager
def versions_of(site):
    config = site.config
    with Ledger(config.ledger) as ledger:
        yield Versions(ledger, config, config.monitor("line"), NOON)


def verdicts(outcome):
    return [(window.reference_version, window.result.status) for window in outcome.windows]


def test_each_segment_is_judged_against_its_own_reference(tmp_path):
    site = Site(tmp_path, segments=["sharp"])
    Reference.build(map(blurred, scenes(60, 2))).save(tmp_path / "references/soft.ref")
    site.add(10, "sharp", blur=True)
    site.add(10, "soft/deeper", blur=True)
    windows = site.run().windows
    assert {w.segment: w.result.status for w in windows} == {"sharp": "drift", "soft": "ok"}


def test_segments_share_the_budget(tmp_path):
    alone, among_four = Site(tmp_path / "1", segments="a"), Site(tmp_path / "4", segments="abcd")
    for site in (alone, among_four):
        site.add(10, "a")
    alphas = [site.run().windows[0].result.alpha for site in (alone, among_four)]
    assert alphas[0] == pytest.approx(4 * alphas[1])


def test_an_unknown_segment_is_reported_and_judged_once_it_has_a_reference(tmp_path, webhook):
    site = Site(tmp_path, segments=["east"], alerts=[webhook.url])
    paths = site.add(10, "east") + site.add(10, "north")
    outcome = site.run()
    assert "unknown segments: north" in outcome.warnings[0]
    assert [window.segment for window in outcome.windows] == ["east"]
    healthy_reference().save(tmp_path / "references/north.ref")
    site.run()
    assert site.judged_names() == names(paths)
    assert [post["title"] for post in webhook.posts] == [
        "Alert: line / north: images without a reference",
        "Resolved: line / north: images have a reference",
    ]


def test_one_damaged_reference_does_not_stop_the_other_segments(tmp_path):
    site = Site(tmp_path, segments=["east", "west"])
    (tmp_path / "references/west.ref").write_bytes(b"damaged")
    site.add(10, "east")
    site.add(10, "west")
    outcome = site.run()
    assert [window.segment for window in outcome.windows] == ["east"]
    assert "west.ref" in outcome.incidents[0].detail


def test_a_missing_reference_says_how_to_make_one(site):
    (site.folder / "line.ref").unlink()
    assert "versions build" in run_monitor(site.config, "line").error


def test_accepted_windows_become_the_new_normal_and_can_be_rolled_back(site, webhook):
    site.configure(alerts=[webhook.url], window=20)
    paths = site.add(60, blur=True)
    assert verdicts(site.run()) == [(1, "drift")] * 3
    for path in paths:
        path.unlink()

    def next_verdict():
        site.add(20, blur=True)
        return verdicts(site.run())

    with versions_of(site) as versions:
        (made,) = accept(versions, [1, 2, 3], add=False)
        assert (made.n_images, made.origin) == (60, "windows 1, 2, 3")
        assert next_verdict() == [(2, "ok")]
        assert "Version 2" in webhook.posts[-1]["message"]
        versions.roll_back("")
        assert next_verdict() == [(1, "drift")]
        versions.promote("", 2)
        assert next_verdict() == [(2, "ok")]
        versions.promote("", 1)
        assert accept(versions, [1], add=True)[0].n_images == 140
        assert [in_use for _, in_use in versions.all()] == [False, False, True]


def test_what_cannot_be_done_to_versions_is_refused_and_changes_nothing(site):
    site.add(10)
    site.run()
    with versions_of(site) as versions:
        for attempt, cause in [
            (lambda: accept(versions, [1], add=False), "at least 20"),
            (lambda: accept(versions, [7], add=False), "no window 7"),
            (lambda: versions.promote("", 5), "no version 5"),
            (lambda: versions.promote("west", 1), "no reference"),
            (lambda: versions.roll_back(""), "replaced no other"),
        ]:
            with pytest.raises(DriftguardError, match=cause):
                attempt()
        assert [(version.number, in_use) for version, in_use in versions.all()] == [(1, True)]


def test_a_rebuilt_file_is_a_new_version_and_waiting_images_are_not_lost(site):
    paths = site.add(7)
    site.run()
    mirrored = map(ImageOps.mirror, scenes(60, 3))
    Reference.build(mirrored, settings=Settings(tiles=1)).save(site.folder / "line.ref")
    paths += site.add(10)
    assert verdicts(site.run()) == [(1, "ok"), (2, "ok")]
    assert site.judged_names() == names(paths)
    (site.folder / "line.ref").touch()
    site.run()
    assert site.sql("SELECT count(*) FROM reference_versions") == [(2,)]


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: os.truncate(path, 1000)])
def test_a_lost_copy_of_the_configured_reference_is_made_again(site, damage):
    site.run()
    (copy,) = site.state.glob("references/*")
    damage(copy)
    load_reference.cache_clear()
    site.add(10)
    assert verdicts(site.run()) == [(1, "ok")]
    assert copy.read_bytes() == (site.folder / "line.ref").read_bytes()


def test_a_version_that_is_lost_for_good_stops_only_its_camera_and_loses_no_image(tmp_path):
    site = Site(tmp_path, pattern="{segment}/**")
    paths = site.add(10, "east") + site.add(20, "west")
    site.run()
    with versions_of(site) as versions:
        (accepted,) = accept(versions, [2, 3], add=True)
        os.truncate(versions.location(accepted), 1000)
    load_reference.cache_clear()

    paths += site.add(10, "east") + site.add(10, "west")
    outcome = site.run()
    assert [window.segment for window in outcome.windows] == ["east"]
    (told,) = outcome.incidents
    assert (told.segment, told.severity) == ("west", "page")
    assert "version 2 of the reference is lost" in told.detail

    with versions_of(site) as versions:
        versions.roll_back("west")
        with pytest.raises(DriftguardError, match="is lost"):
            versions.promote("west", 2)
    assert [change.event for change in site.run().incidents] == ["closed"]
    assert site.judged_names() == names(paths)


def test_a_file_that_is_away_for_a_pass_is_no_all_clear_and_one_that_stays_away_retires(
    tmp_path, webhook
):
    site = Site(tmp_path, segments=["east", "west"], alerts=[webhook.url], silence="never")
    file, away = tmp_path / "references/east.ref", tmp_path / "away"
    paths = site.add(10, "east", blur=True, at=NOON)
    site.run(NOON + HOUR)
    for hours in (2, 4):
        file.rename(away)
        paths += site.add(10, "east", blur=True, at=NOON + hours * HOUR - MINUTE)
        assert site.run(NOON + hours * HOUR).incidents == []
        away.rename(file)
        assert site.run(NOON + hours * HOUR + MINUTE).incidents == []
    assert site.judged_names() == names(paths)

    file.unlink()
    for hours in (5, 6):
        site.run(NOON + hours * HOUR)
    assert [post["title"] for post in webhook.posts] == [
        "Alert: line / east: image drift",
        "Resolved: line / east: no longer watched",
    ]


def test_accepting_too_little_of_a_varying_camera_brings_a_warning(tmp_path):
    site = Site(tmp_path, window=20)
    Reference.build(clips(30, 5, seed=0), ordered=True).save(tmp_path / "line.ref")
    site.add(20)
    site.run()
    with Ledger(site.config.ledger) as ledger, pytest.warns(DriftguardWarning) as caught:
        accept(Versions(ledger, site.config, site.config.monitor("line"), NOON), [1], add=False)
    assert any("--add" in str(warning.message) for warning in caught)
