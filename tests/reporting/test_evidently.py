"""The plugin, with real images and the real network."""

import math
from datetime import timedelta

import pandas as pd
import pytest
from evidently import DataDefinition, Dataset, Report
from evidently.core.datasets import DescriptorTest
from evidently.core.report import Snapshot
from evidently.metrics import ValueDrift
from evidently.metrics.group_by import GroupBy
from evidently.presets import DataDriftPreset
from evidently.tests import lt
from playwright.sync_api import expect

import driftguard
from driftguard.reporting.evidently import ImageDrift, ImageDriftPreset, ImageScores
from tests.pictures import blurred, save_all, scenes
from tests.reporting.results import MARKUP, START


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    batches = {
        "reference": scenes(80, seed=1),
        "clean": scenes(12, seed=2),
        "blurred": [blurred(image) for image in scenes(12, seed=3)],
    }
    return {name: list(map(str, save_all(each, folder / name))) for name, each in batches.items()}


@pytest.fixture(scope="module")
def reference(paths):
    return driftguard.Reference.build(paths["reference"])


def dataset(images, index=None, descriptors=None, **columns):
    frame = pd.DataFrame({"image": images, **columns}, index=index)
    definition = DataDefinition(text_columns=["image"])
    return Dataset.from_pandas(frame, data_definition=definition, descriptors=descriptors)


def statuses(snapshot):
    return [test.status.value for test in snapshot.tests_results]


def values(snapshot):
    return [metric["value"] for metric in snapshot.dict()["metrics"]]


def test_scores_land_on_their_own_rows_whatever_the_index_and_the_gaps(paths, tmp_path):
    (tmp_path / "empty.png").touch()
    first, second = paths["clean"][:2]
    cells = [None, str(tmp_path / "empty.png"), first, "", str(tmp_path / "gone.png"), second]

    frame = dataset(cells, [9, 9, 4, 7, 0, 2], [ImageScores("image")]).as_dataframe()

    expected = driftguard.score([first, second]).to_pandas()
    for name in ("nll", "brightness", "sharpness"):
        column = frame[f"image_{name}"]
        assert column.notna().tolist() == [False, False, True, False, False, True]
        assert column.dropna().tolist() == pytest.approx(expected[name].tolist(), abs=1e-3)


def test_the_descriptor_takes_an_alias_and_settings(paths):
    masked = ImageScores(
        "image", alias="masked", settings=driftguard.Settings(ignore=[(0, 0, 1, 0.6)])
    )
    frame = dataset(paths["clean"][:3], descriptors=[ImageScores("image"), masked]).as_dataframe()
    assert (frame["masked_nll"] < frame["image_nll"]).all()


def test_a_descriptor_test_names_its_column(paths):
    test = DescriptorTest(lt(1000), column="image_nll", alias="plausible")
    scores = ImageScores("image", tests=[test])
    frame = dataset([paths["clean"][0], None], descriptors=[scores]).as_dataframe()
    assert frame["plausible"].tolist() == [True, False]


def test_a_column_without_images_gets_no_scores():
    frame = dataset([None, None], descriptors=[ImageScores("image")]).as_dataframe()
    assert frame["image_nll"].isna().all()


def test_the_scores_serve_evidentlys_own_metrics(paths):
    current, earlier = (
        dataset(paths[name][:12], descriptors=[ImageScores("image")])
        for name in ("blurred", "reference")
    )
    report = Report([ValueDrift(column="image_sharpness", method="ks")], include_tests=True)
    assert statuses(report.run(current, earlier)) == ["FAIL"]


@pytest.mark.parametrize(("batch", "status"), [("clean", "SUCCESS"), ("blurred", "FAIL")])
def test_the_verdict_and_the_figures_are_driftguards(paths, reference, batch, status):
    preset = ImageDriftPreset("image", reference=reference, alpha=0.005, min_effect=0.2)
    snapshot = Report([preset]).run(dataset(paths[batch]))

    result = reference.check(paths[batch], alpha=0.005, min_effect=0.2)
    effect, figures = values(snapshot)
    assert statuses(snapshot) == [status, "SUCCESS"]
    assert (effect, figures["p_value"], figures["kl"]) == (result.effect, result.p_value, result.kl)
    assert (figures["kl_threshold"], figures["min_effect"]) == (result.tests[0].threshold, 0.2)


def test_plain_frames_will_do_and_the_reference_data_make_the_reference(paths):
    current, earlier = (pd.DataFrame({"image": paths[name]}) for name in ("blurred", "reference"))
    current["temperature"], earlier["temperature"] = 20.5, 20.5
    report = Report([ImageDrift("image"), DataDriftPreset(columns=["temperature"])])
    assert statuses(report.run(current, earlier)) == ["FAIL"]


def test_a_saved_reference_is_used_without_recording_its_location(paths, reference, tmp_path):
    reference.save(tmp_path / "hunter2.ref")
    metric = ImageDrift("image", reference=tmp_path / "hunter2.ref")
    stored = Report([metric]).run(dataset(paths["blurred"])).dumps()
    assert "hunter2" not in stored
    assert statuses(Snapshot.loads(stored)) == ["FAIL"]


def test_a_users_tests_run_beside_the_verdict(paths, reference):
    tests = [lt(1000), lt(0, is_critical=False)]
    report = Report([ImageDrift("image", reference=reference, tests=tests)], include_tests=True)
    assert statuses(report.run(dataset(paths["blurred"]))) == ["FAIL", "SUCCESS", "WARNING"]


def test_too_few_independent_images_never_pass(paths, reference):
    metric = ImageDrift("image", reference=reference, groups="clip", tests=[lt(1000)])
    snapshot = Report([metric]).run(dataset([None, *paths["clean"]], clip=[7, *[1, 2] * 6]))
    assert statuses(snapshot) == ["ERROR", "FAIL"]
    assert math.isnan(values(snapshot)[0])


def test_group_by_gives_each_camera_its_verdict(paths, reference):
    current = dataset(paths["clean"] + paths["blurred"], camera=["east"] * 12 + ["west"] * 12)
    snapshot = Report([GroupBy(ImageDrift("image", reference=reference), "camera")]).run(current)
    assert statuses(snapshot) == ["SUCCESS", "FAIL"]
    assert "west" in snapshot.tests_results[1].name


def test_what_is_missing_is_named(paths, reference):
    current = dataset(paths["clean"])
    with pytest.raises(driftguard.DriftguardError, match="needs a reference"):
        Report([ImageDrift("image")]).run(current)
    with pytest.raises(driftguard.DriftguardError, match=r"no column 'photo'.*are image"):
        Report([ImageDrift("photo", reference=reference)]).run(current)


def test_a_private_reference_keeps_all_pixels_out(paths):
    settings = driftguard.Settings(keep_pixels=False)
    private = driftguard.Reference.build(paths["reference"], settings=settings)
    stored = Report([ImageDrift("image", reference=private)]).run(dataset(paths["blurred"])).dumps()
    assert "image-00" in stored and "data:image" not in stored
    page = private.check(paths["blurred"])._repr_html_()
    assert "image-00" in page and "data:image" not in page


def test_markup_in_names_stays_text_in_a_saved_report(paths, reference, page, tmp_path):
    frame = pd.DataFrame({MARKUP: [*paths["blurred"], f"{tmp_path}/{MARKUP}.png"]})
    snapshot = Report([ImageDriftPreset(MARKUP, reference=reference)]).run(frame)
    snapshot.save_html(str(tmp_path / "report.html"))
    assert statuses(snapshot) == ["FAIL", "WARNING"]

    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("svg image")).to_have_count(12)
    text = page.inner_text("body").replace("\u2060", "")
    assert f"Image drift in '{MARKUP}'" in text and f"{MARKUP}.png" in text
    page.get_by_role("tab", name="Tests").click()
    expect(page.get_by_text("1 of 13 could not be read")).to_be_visible()
    assert f"Unreadable images in '{MARKUP}'" in page.inner_text("body").replace("\u2060", "")


def test_a_stock_ui_takes_the_snapshots_and_plots_one_line(paths, reference, evidently_ui):
    project = evidently_ui.client.create_project("mine")
    report = Report([ImageDriftPreset("image", reference=reference)])
    for hour, images in enumerate([paths["clean"], paths["clean"][:2], paths["blurred"]]):
        snapshot = report.run(dataset(images), timestamp=START + timedelta(hours=hour))
        evidently_ui.client.add_run(project.id, snapshot)

    ((clean, undecided, drifted),) = evidently_ui.series(project.id, "ImageDrift", column="image")
    assert clean < drifted and undecided is None
    assert evidently_ui.series(project.id, "ImageDriftFigures", label="n_images") == [[12, 2, 12]]
