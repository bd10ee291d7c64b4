import random
import re
import tracemalloc

import numpy as np
import pytest

import driftguard
from driftguard import DriftguardError, DriftguardWarning
from driftguard.images.finding import find_images
from tests.containers.making import names_in
from tests.images.reading import levels
from tests.monitored_site import Site
from tests.pictures import scenes


def stack(count, *shape):
    return np.stack([np.full(shape, level, np.uint8) for level in range(count)])


def saved(path, *arrays, **named):
    np.save(path, *arrays) if path.suffix == ".npy" else np.savez_compressed(path, *arrays, **named)
    return path


def test_a_file_gives_the_scores_of_its_array(tmp_path):
    array = np.stack(scenes(6, seed=0))
    expected = driftguard.score(array).table.values("digest")
    forms = (
        array,
        np.asfortranarray(array),
        array.transpose(0, 3, 1, 2),
        (array / 255).astype(">f8"),
    )
    for form in forms:
        for name in ("a.npy", "a.npz"):
            assert driftguard.score(saved(tmp_path / name, form)).table.values("digest") == expected


def test_one_image_or_many_by_shape(tmp_path):
    path = tmp_path / "a.npy"
    assert names_in(saved(path, stack(2, 20, 20))) == ["a.npy#0", "a.npy#1"]
    for shape in ((20, 20), (20, 20, 3), (20, 20, 200), (20, 20, 5)):
        assert names_in(saved(path, np.zeros(shape, np.uint8))) == ["a.npy"]
    assert "5 bands" in levels(path)[0]
    with pytest.raises(DriftguardError, match="one colour image or three grey"):
        levels(saved(path, stack(3, 20, 20)))
    assert names_in(tmp_path) == ["a.npy"]


def test_tiles_are_one_image_each_however_their_files_are_given(tmp_path):
    paths = [saved(tmp_path / f"{n}.npy", stack(13, 20, 20)) for n in range(2)]
    (table := tmp_path / "list.csv").write_text("path\n0.npy\n1.npy\n")
    for source in (tmp_path, table, paths, iter(paths), np.array([*map(str, paths)])):
        assert ["13 bands" in reason for reason in levels(source)] == [True, True]
    assert levels([tmp_path / "gone.npy"]) == ["the file does not exist"]


def test_a_label_for_each_makes_them_grey_images(tmp_path):
    splits = {"x_test": stack(3, 20, 20), "x_train": stack(20, 20, 30)}
    path = saved(tmp_path / "a.npz", **splits, y_test=range(3), y_train=range(20))
    assert levels(path) == [*range(3), *range(20)]


def test_labels_and_masks_are_not_scored(tmp_path):
    images, masks, path = stack(5, 20, 20, 3), stack(5, 20, 20) + 100, tmp_path / "a.npz"
    for beside in ({"y": np.arange(5)}, {"seg": masks}, {"other": masks}, {"one_hot": np.eye(5)}):
        assert levels(saved(path, images=images, **beside)) == [0, 1, 2, 3, 4]
    assert levels(saved(path, *images)) == [0, 1, 2, 3, 4]
    with pytest.raises(DriftguardError, match=r"unclear.*arr_0 \(5, 20, 20, 3\), arr_1"):
        levels(saved(path, images, masks))
    assert levels(driftguard.read_table(path, image="arr_0")) == [0, 1, 2, 3, 4]

    path.unlink()
    saved(tmp_path / "case.npy", images), saved(tmp_path / "case_seg.npy", masks)
    with pytest.warns(DriftguardWarning, match=r"case_seg\.npy were left out"):
        assert levels(tmp_path) == [0, 1, 2, 3, 4]


class Trap:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


@pytest.mark.parametrize("name", ["a.npy", "a.npz"])
def test_nothing_is_unpickled(tmp_path, name):
    with pytest.raises(DriftguardError, match="pickle"):
        levels(saved(tmp_path / name, np.array([[Trap()]], object)))
    assert re.search("pickle|ZIP", levels([(tmp_path / name).read_bytes()])[0])


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((10**9, 20, 20), "2,000,000 images"), ((10**5, 10**5), "256 MiB"), ((9,), "shape")],
)
def test_a_header_past_a_limit_is_refused(tmp_path, shape, cause):
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(DriftguardError, match=cause):
        levels(tmp_path / "a.npy")


def test_a_file_that_is_cut_short_gives_its_whole_images(tmp_path):
    path = saved(tmp_path / "a.npy", stack(5, 20, 20))
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.warns(DriftguardWarning, match="cut short"):
        assert levels(path) == [0, 1, 2, "the file is cut short"]


@pytest.mark.parametrize("name", ["a.npy", "a.npz"])
def test_a_large_array_is_never_all_in_memory(tmp_path, name):
    path = saved(tmp_path / name, stack(200, 256, 256, 3))
    tracemalloc.start()
    count = sum(item.read().size > 0 for item in find_images(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, peak < 4e6) == (200, True)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["a.npy", "a.npz"])
def test_fuzzed_files_are_read_skipped_or_refused(tmp_path, name):
    whole, rng, outcomes = (
        saved(tmp_path / name, stack(5, 20, 20)).read_bytes(),
        random.Random(0),
        [],
    )
    for _ in range(300):
        content = bytearray(whole)
        for _ in range(rng.randrange(1, 4)):
            content[rng.randrange(min(len(whole), 300))] = rng.choice(b"0123456789-(),' \0\xffTO<")
        (tmp_path / name).write_bytes(content)
        try:
            outcomes.append(levels(tmp_path / name))
        except DriftguardError as error:
            outcomes.append([str(error)])
    assert [0, 1, 2, 3, 4] in outcomes
    assert all(outcomes)


def test_a_monitor_takes_each_row_once(tmp_path):
    site = Site(tmp_path)
    array = np.stack(site.pictures(10))
    saved(site.incoming / "a.npy", array[:6])
    assert site.run().n_taken == 6
    saved(site.incoming / "a.npy", array)
    assert [site.run().n_taken for _ in range(2)] == [4, 0]
    assert len(set(site.judged_names())) == 10
