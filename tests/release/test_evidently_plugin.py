"""`driftguard.reporting.evidently`."""

import math

import pandas as pd
import pytest
from evidently import DataDefinition, Dataset, Report
from evidently.core.datasets import DescriptorTest
from evidently.tests import lt

from driftguard import Reference, Settings, score
from driftguard.reporting.evidently import ImageDrift, ImageDriftPreset, ImageScores
from tests.pictures import save_all
from tests.release.commands import FIXTURES
from tests.release.pictures import labelled_clips

pytestmark = pytest.mark.filterwarnings("ignore::driftguard.DriftguardWarning")


def frame(folder):
    return pd.DataFrame({"image": sorted(map(str, folder.iterdir()))})


def run(metric, *data):
    """The metrics' values, and the tests' statuses."""
    snapshot = Report([metric]).run(*data)
    values = [metric["value"] for metric in snapshot.dict()["metrics"]]
    return values, [test.status.value for test in snapshot.tests_results]


@pytest.mark.parametrize(
    ("folder", "status"), [("usual", "SUCCESS"), ("blurred", "FAIL"), ("few", "ERROR")]
)
def test_the_metric_is_the_effect_and_its_test_the_verdict(files, reference, folder, status):
    values, statuses = run(ImageDrift("image", reference=reference), frame(files / folder))
    effect = math.nan if folder == "few" else reference.check(files / folder).effect
    assert (values, statuses) == ([pytest.approx(effect, nan_ok=True)], [status])


def test_the_reference_data_make_a_reference_and_your_tests_run_too(files):
    metric = ImageDrift(column="image", min_effect=50, tests=[lt(0.3)])
    _, statuses = run(metric, frame(files / "blurred"), frame(files / "good"))
    assert statuses == ["SUCCESS", "FAIL"]


def test_the_preset_gives_the_figures_and_warns_of_unreadable_files(files, reference):
    preset = ImageDriftPreset("image", reference=str(files / "line.ref"))
    (effect, figures, *_), statuses = run(preset, frame(files / "blurred"))
    result = reference.check(files / "blurred")
    expected = {"effect": effect, "min_effect": 0.05, "p_value": result.p_value, "kl": result.kl}
    expected |= {"kl_threshold": result.tests[0].threshold, "n_images": 12}
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert (effect, figures["unreadable_share"]) == pytest.approx((result.effect, 1 / 13))
    assert statuses[:2] == ["FAIL", "WARNING"]


@pytest.mark.parametrize("kind", [ImageDrift, ImageDriftPreset])
def test_groups_and_alpha_reach_the_check(kind, tmp_path):
    images, groups = labelled_clips(8, seed=71)
    data = pd.DataFrame({"image": list(map(str, save_all(images, tmp_path))), "clip": groups})
    reference = Reference.load(FIXTURES / "clips-1.ref")
    options = {"column": "image", "reference": reference, "alpha": 0.3, "min_effect": 0.01}
    assert run(kind(**options, groups="clip"), data)[1][0] == "SUCCESS"
    assert run(kind(**options), data)[1][0] == "FAIL"


def test_the_descriptor_adds_three_columns(files):
    data, masked = frame(files / "few"), Settings(ignore=[(0, 0, 1, 0.6)])
    plausible = DescriptorTest(lt(1000), column="masked_nll", alias="plausible")
    descriptors = [
        ImageScores("image"),
        ImageScores(column="image", alias="masked", settings=masked, tests=[plausible]),
    ]
    definition = DataDefinition(text_columns=["image"])
    columns = Dataset.from_pandas(data, definition, descriptors).as_dataframe()
    for prefix, settings in (("image", None), ("masked", masked)):
        expected = score(files / "few", settings).to_pandas()
        for name in ("nll", "brightness", "sharpness"):
            assert columns[f"{prefix}_{name}"].tolist() == pytest.approx(expected[name].tolist())
    assert columns["plausible"].tolist() == [True, True]
