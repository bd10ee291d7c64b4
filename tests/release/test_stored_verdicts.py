"""References of the first release keep their ids and their verdicts."""

import json

import pytest

from driftguard import Reference
from driftguard.reference.baseline import Baseline
from tests.release.commands import FIXTURES
from tests.release.pictures import camera, labelled_clips
from tests.release.stored_batches import BATCHES

STORED = json.loads((FIXTURES / "verdicts-1.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore::driftguard.DriftguardWarning")


@pytest.mark.parametrize("name", STORED["ids"])
def test_a_reference_keeps_its_id_even_when_saved_again(name, tmp_path):
    reference = Reference.load(FIXTURES / name)
    reference.save(tmp_path / name)
    assert reference.info.id == Reference.load(tmp_path / name).info.id == STORED["ids"][name]


@pytest.mark.parametrize("batch", STORED["verdicts"])
def test_a_batch_keeps_its_verdict(batch, monkeypatch):
    (name, arguments), stored = BATCHES[batch], STORED["verdicts"][batch]
    result = Reference.load(FIXTURES / name).check(**arguments())
    assert (result.status, result.calibration) == (stored["status"], stored["calibration"])
    assert (result.kl, result.effect) == pytest.approx((stored["kl"], stored["effect"]), abs=2e-3)
    # Results may gain tests, so the stored p-value is that of the tests which there were then.
    monkeypatch.setattr(Baseline, "fault_evidence", None)
    result = Reference.load(FIXTURES / name).check(**arguments())
    assert result.p_value == pytest.approx(stored["p_value"], rel=0.1, abs=0)


def test_the_same_images_build_the_same_reference_today():
    built = {
        "camera-1.ref": Reference.build(camera(range(160)), ordered=True),
        "clips-1.ref": Reference.build(*labelled_clips(30, seed=70)),
    }
    for batch in ("camera by night, dimmed", "dimmed clips"):
        (name, arguments), stored = BATCHES[batch], STORED["verdicts"][batch]
        result = built[name].check(**arguments())
        assert (result.status, result.calibration) == (stored["status"], stored["calibration"])
        assert result.effect == pytest.approx(stored["effect"], abs=2e-3)
