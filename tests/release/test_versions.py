"""The `versions` commands."""

import pytest

from driftguard import Reference, Settings
from tests.pictures import blurred, save_all, scenes
from tests.release.pictures import MONDAY, camera, save_bitmaps
from tests.release.plant import HOUR, message_types

pytestmark = pytest.mark.filterwarnings("ignore::driftguard.DriftguardWarning")


def test_versions_are_built_listed_shown_promoted_and_rolled_back(make_plant, reference, files):
    plant = make_plant(monitors=("line", "other"), segments=("east", "west"))
    line, east = ["--monitor", "line"], ["--monitor", "line", "--segment", "east"]
    save_all(scenes(30, seed=40), plant.folder / "healthy" / "east")
    Reference.build(files / "good", settings=Settings(tiles=1)).save(plant.folder / "like.ref")

    plant.command(
        "versions build", plant.folder / "healthy", *line, "--like", plant.folder / "like.ref"
    )

    built = Reference.load(plant.folder / "references" / "east.ref")
    assert (built.info.n_images, built.settings.tiles) == (30, 1)
    assert len(list(plant.state.glob("references/*.ref"))) == 2
    assert {"east", "west", "30", "80"} <= set(plant.command("versions list", *line).out.split())
    assert built.info.id in plant.command("versions show", *east).out
    assert reference.info.id in plant.command("versions show", 1, *east).out
    plant.command("versions rollback", *east)
    assert reference.info.id in plant.command("versions show", *east).out
    plant.command("versions promote", 2, *east)
    plant.command("versions promote", 3, *east, exits=1)

    plant.add(folder="east")
    plant.add(folder="west")
    plant.run(*line)
    assert plant.column("reference_version") == [2, 1]
    assert [each["id"] for each in plant.column("reference")] == [built.info.id, reference.info.id]


def test_accepted_windows_are_the_new_normal(make_plant, webhook):
    plant = make_plant(window=20, alerts=[webhook.url])
    taken = plant.add(40, blur=True)
    plant.run()
    for path in taken:
        path.unlink()

    plant.command("versions accept", 1, 2, "--monitor", "line")

    plant.add(20, blur=True)
    plant.run()
    expected = {"status": "ok", "alerting": False, "reference_version": 2}
    latest = plant.history()[-1]
    assert {name: latest[name] for name in expected} == expected
    assert latest["reference"]["n_images"] == 40
    assert [kind for kind in message_types(webhook) if kind != "info"] == ["failure", "success"]


def test_added_windows_are_normal_beside_the_old_normal_in_time_order(make_plant):
    plant = make_plant(window=20)
    Reference.build(camera(range(160)), ordered=True).save(plant.folder / "line.ref")
    save_bitmaps([blurred(frame) for frame in camera(range(160, 200))], plant.incoming, "a")
    plant.run()

    plant.command("versions accept", 1, 2, "--add")

    frames = [blurred(frame) for frame in camera(range(200, 220))] + camera(range(220, 240))
    save_bitmaps(frames, plant.incoming, "b", MONDAY + HOUR)
    plant.run()
    assert plant.column("status") == ["drift", "drift", "ok", "ok"]
    assert plant.column("reference")[-1]["n_images"] == 200
    assert plant.open_incidents() == 0
