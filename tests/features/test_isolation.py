"""Only what an image does to a child process by itself can cost that image."""

import pytest

import driftguard
from driftguard.features import cutting, dispatch, isolation
from driftguard.features.isolation import isolated
from tests.features import treacherous
from tests.images.reading import encoded
from tests.pictures import scenes

GOOD = [encoded(image) for image in scenes(3, seed=0)]


@pytest.fixture(autouse=True)
def plugin(monkeypatch):
    treacherous.register(monkeypatch)


def tokens(folder, count):
    for number in range(count):
        (folder / str(number)).touch()
    return folder


def test_within_isolated_this_process_decodes_no_file(monkeypatch):
    expected = driftguard.score(GOOD)
    monkeypatch.delattr(cutting, "decode")
    with isolated():
        assert driftguard.score(GOOD).table == expected.table
    assert not isolation.is_isolated()


@pytest.mark.parametrize(
    ("deed", "reason"),
    [("spin", "takes far longer"), ("hoard", "takes more than 4,686 MiB")],
)
def test_an_image_past_a_cap_is_skipped_however_small_the_job(deed, reason):
    scores = driftguard.score([treacherous.file(deed), *GOOD])
    assert len(scores) == 3
    assert [(each.name, reason in each.reason) for each in scores.skipped] == [("image 0", True)]


def test_of_a_workers_images_only_the_one_that_crashes_it_is_skipped(monkeypatch):
    expected = driftguard.score(GOOD * 2).table.without("name")
    monkeypatch.setattr(dispatch, "REPAYING_SECONDS", 0)
    scores = driftguard.score([*GOOD, treacherous.file("crash"), *GOOD])
    assert scores.table.without("name") == expected
    assert [(each.name, each.reason) for each in scores.skipped] == [
        ("image 3", "it crashes the decoder (SIGSEGV)")
    ]


@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_a_kill_from_outside_costs_no_image_even_in_a_fresh_child(name, tmp_path):
    scores = driftguard.score([treacherous.file("be_killed", name, tokens(tmp_path, 2))])
    assert (len(scores), scores.skipped, [*tmp_path.iterdir()]) == (1, (), [])


def test_kills_without_end_fail_the_call_and_condemn_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(isolation, "MOST_KILLS", 2)
    with pytest.raises(driftguard.DriftguardError, match=r"2 times in a row \(SIGKILL\)"):
        driftguard.score([treacherous.file("be_killed", "SIGKILL", tokens(tmp_path, 2))])


def test_lack_of_memory_in_this_process_costs_no_image(monkeypatch):
    def decode(*_, **__):
        raise MemoryError

    monkeypatch.setattr(cutting, "decode", decode)
    assert len(driftguard.score(GOOD)) == 3
