"""Monitors with the README's configuration, on references that are sorted by class."""

import random
import shutil

import pytest

from tests.monitored_site import DAY, NOON, Site
from tests.pictures import save_all
from tests.release.commands import FIXTURES, command
from tests.release.pictures import LEFT_OUT_CLASS, camera, classes

pytestmark = pytest.mark.usefixtures("quick_publishing")


@pytest.fixture
def site(tmp_path, webhook):
    site = Site(tmp_path, window=50, alerts=[webhook.url], silence="never")
    (tmp_path / "line.ref").unlink()
    return site


def save_classes(site, in_folders=True):
    good = site.folder / "good"
    for name, images in classes(40, seed=1).items():
        save_all(images, good / name if in_folders else good, prefix="i" if in_folders else name)
    return good


def send(site, images, prefix):
    save_all(images, site.incoming, prefix)
    return site.run()


def usual(count, seed):
    images = [image for some in classes(count // 2, seed).values() for image in some]
    return random.Random(seed).sample(images, count)


def left_out(count, seed=3):
    return classes(count, seed, [LEFT_OUT_CLASS])[LEFT_OUT_CLASS]


def types(webhook):
    return [post["type"] for post in webhook.posts]


@pytest.mark.parametrize("way", ["folders", "prefixes", "reference build", "first release"])
def test_usual_images_raise_no_alert_and_a_left_out_class_does_at_once(site, webhook, way):
    if way == "first release":
        shutil.copy(FIXTURES / "class-folders-1.ref", site.folder / "line.ref")
    elif way == "reference build":
        command("reference", "build", save_classes(site), "--out", site.folder / "line.ref")
    else:
        built = command("versions", "build", site.path, save_classes(site, way == "folders"))
        assert "order is not time" in built.out
    assert "Calibration: permutation" in command("reference", "show", site.folder / "line.ref").out
    send(site, usual(150, seed=2), "usual")
    assert types(webhook) == []
    send(site, left_out(50), "strange")
    assert types(webhook) == ["failure"]


def test_a_blind_reference_is_told_of_when_built_and_once_by_message(site, webhook):
    built = command("versions", "build", site.path, save_classes(site), "--ordered")
    assert "blind to a gross shift" in built.err
    assert "blind to a gross shift" in site.run(NOON).warnings[0]
    site.configure(window=40)
    for days in (1, 200):
        site.run(NOON + days * DAY)
    assert types(webhook) == ["info"]
    assert "consecutive = false" in webhook.posts[0]["message"]
    assert "open incidents 0" in command("alerts", "list", site.path).out


def test_the_remedy_that_it_names_works(site, webhook):
    command("versions", "build", site.path, save_classes(site), "--ordered")
    site.configure(consecutive=False)
    send(site, left_out(50), "strange")
    assert types(webhook) == ["failure"]


def test_a_floor_that_hides_everything_is_told_of_once_someone_can_hear(tmp_path, webhook):
    site = Site(tmp_path, min_effect=5, alerts=[webhook.url], trial=True)
    site.run()
    site.configure(trial=False)
    site.run()
    assert types(webhook) == ["info"]
    assert "min_effect" in webhook.posts[0]["message"]


def test_numbered_frames_of_a_camera_are_time_and_stay_so_when_accepted(site, webhook):
    site.configure(window=20)
    save_all(camera(range(160)), site.folder / "good")
    command("versions", "build", site.path, site.folder / "good")
    send(site, camera(range(160, 320)), "later")
    command("versions", "accept", site.path, *range(1, 9))
    send(site, camera(range(320, 340)), "latest")
    assert {window["calibration"] for window in site.history()} == {"time_order"}
    assert types(webhook) == []


def test_accepted_windows_of_one_class_each_do_not_become_time(site, webhook):
    command("versions", "build", site.path, save_classes(site))
    send(site, [image for some in classes(50, seed=4).values() for image in some], "by-class")
    command("versions", "accept", site.path, 1, 2, 3, 4)
    (window,) = send(site, left_out(50), "strange").windows
    assert (window.result.calibration, window.alerting) == ("permutation", True)
