import pytest
import safetensors.torch
import torch

from driftguard import DriftguardError
from driftguard.uen import weights
from driftguard.uen.network import UEN
from driftguard.uen.weights import Weights, save_weights

DAMAGE = {
    "empty": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "one bit flipped": lambda content: (
        content[:99_999] + bytes([content[99_999] ^ 1]) + content[100_000:]
    ),
    "another model": lambda content: safetensors.torch.save({"weight": torch.ones(3)}),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_and_foreign_files_are_refused(damage):
    content = DAMAGE[damage](Weights.read("uen-1").content)
    with pytest.raises(DriftguardError, match="mine is damaged, or is not a weights file"):
        Weights(content, "mine").network()


def test_a_newer_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as later_release:
        later_release.setattr(weights, "FORMAT_VERSION", 2)
        save_weights(UEN(), tmp_path / "newer")
    with pytest.raises(DriftguardError, match=r"format 2.*Upgrade"):
        Weights.read(tmp_path / "newer").network()


def test_a_mistyped_name_lists_the_shipped_ones():
    with pytest.raises(DriftguardError, match=r"no weights file uen1.*uen-1"):
        Weights.read("uen1")


def test_loading_leaves_the_callers_random_stream_alone():
    before = torch.get_rng_state()
    Weights.read("uen-1").network()
    assert torch.equal(before, torch.get_rng_state())
