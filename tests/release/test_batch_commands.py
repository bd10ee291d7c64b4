"""`reference`, `check`, `train` and the options of `driftguard` itself."""

from importlib.metadata import entry_points, version

import pandas as pd
import pytest
from safetensors.numpy import load_file

from driftguard import Reference, score
from tests.pictures import save_all
from tests.release import fields
from tests.release.commands import FIXTURES, command
from tests.release.pictures import camera, labelled_clips

pytestmark = pytest.mark.filterwarnings("ignore::driftguard.DriftguardWarning")


@pytest.fixture
def check(files):
    def run(folder, *options, exits=0):
        source = [files / folder, "--reference", files / "line.ref"]
        return command("check", *source, "--json", *options, exits=exits).json()

    return run


@pytest.fixture
def build(tmp_path):
    def run(source, *options):
        command("reference", "build", source, "--out", tmp_path / "built.ref", *options)
        return Reference.load(tmp_path / "built.ref")

    return run


@pytest.fixture
def clips(tmp_path):
    """Paths and groups, and a source with its options for each way of naming the groups."""
    images, groups = labelled_clips(12, seed=71)
    paths = []
    for start in range(0, len(images), 3):
        paths += save_all(images[start : start + 3], tmp_path / "clips" / groups[start])
    pd.DataFrame({"path": paths, "take": groups}).to_csv(tmp_path / "clips.csv", index=False)
    by_pattern = [tmp_path / "clips", "--group-pattern", "{group}/*.png"]
    return paths, groups, [by_pattern, [tmp_path / "clips.csv", "--group-column", "take"]]


def test_the_program_is_installed_and_tells_its_version_and_commands():
    (program,) = entry_points(group="console_scripts", name="driftguard")
    assert program.value == "driftguard.cli.main:main"
    assert command("--version").out.strip() == version("driftguard")
    assert "--reference" in command("check", "--help").out


@pytest.mark.parametrize(
    ("folder", "status", "code"),
    [("usual", "ok", 0), ("blurred", "drift", 3), ("few", "insufficient_data", 4)],
)
def test_check_exits_by_its_verdict(files, reference, check, folder, status, code):
    printed = check(folder, exits=code)
    assert set(printed) >= fields.RESULT
    assert (printed["status"], printed) == (status, reference.check(files / folder).to_dict())
    assert command("check", files / folder, "--reference", files / "line.ref", exits=code).out


def test_errors_exit_1_and_wrong_usage_2(files):
    reference = ["--reference", files / "line.ref"]
    assert "absent" in command("check", files / "absent", *reference, exits=1).err
    assert command("check", files / "usual", *reference, "--device", "cuda:99", exits=1).err
    assert command("reference", "show", files / "blurred" / "broken.png", exits=1).err
    assert command("check", files / "usual", *reference, "--no-such-flag", exits=2).err


def test_the_flags_of_check_decide(check):
    assert check("usual", "--alpha", "0.05", "--device", "cpu")["alpha"] == 0.05
    assert check("blurred", "--min-effect", "50")["min_effect"] == 50
    assert [test["name"] for test in check("usual", "--kl-only")["tests"]] == ["kl"]
    assert check("blurred", "--kl-threshold", "50")["status"] == "ok"


def test_check_writes_a_report_and_a_row_for_each_image(check, tmp_path):
    report, rows = tmp_path / "report.html", tmp_path / "rows.parquet"
    printed = check("blurred", "--report", report, "--per-image", rows, exits=3)
    assert printed["reference"]["id"] in report.read_text()
    assert pd.read_parquet(rows)[["name", "novelty", "novelty_p_value"]].shape == (12, 3)


def test_a_batch_is_one_stretch_of_time_as_the_reference_or_a_flag_says(build, tmp_path):
    save_all(camera(range(160)), tmp_path / "days")
    save_all(camera(range(183, 198)), tmp_path / "night")
    assert build(tmp_path / "days", "--ordered").ordered

    def calibration(*options, exits=0):
        source = [tmp_path / "night", "--reference", tmp_path / "built.ref"]
        return command("check", *source, "--json", *options, exits=exits).json()["calibration"]

    assert calibration() == "time_order"
    assert calibration("--independent", exits=3) == "permutation"
    Reference.build(camera(range(160))).save(tmp_path / "built.ref")
    assert calibration(exits=3) == "permutation"
    assert calibration("--consecutive") == "time_order"


def test_groups_come_from_a_pattern_or_a_column(build, clips):
    paths, groups, sources = clips
    stored = FIXTURES / "clips-1.ref"
    built, result = Reference.build(paths, groups), Reference.load(stored).check(paths, groups)
    for source in sources:
        assert build(*source).info.id == built.info.id
        printed = command("check", *source, "--reference", stored, "--json").json()
        assert printed["p_value"] == result.p_value


def test_the_flags_of_build_are_the_references_settings(build, files, tmp_path):
    areas = ["--ignore", "0,0,0.25,0.25", "--ignore", "0.5,0.5,1,1"]
    sizes = ["--tiles", "3", "--value-range", "0,4095", "--max-pixels", "9000"]
    built = build(files / "good", *areas, *sizes, "--no-keep-pixels", "--device", "cpu")

    settings = built.settings
    assert list(settings.ignore) == [(0, 0, 0.25, 0.25), (0.5, 0.5, 1, 1)]
    assert (settings.tiles, settings.value_range, settings.max_pixels) == (3, (0, 4095), 9000)
    assert not settings.keep_pixels
    assert built.info.id in command("reference", "show", tmp_path / "built.ref").out
    assert build(files / "good", "--keep-pixels").settings.keep_pixels


def test_content_names_a_model(build, files, tmp_path):
    from transformers import ResNetConfig, ResNetModel

    tiny = ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1], layer_type="basic")
    ResNetModel(tiny).save_pretrained(tmp_path / "model")
    built = build(files / "good", "--content", tmp_path / "model")
    assert built.settings.content == str(tmp_path / "model")
    assert len(built.check(files / "usual").tests) > len(
        build(files / "good").check(files / "usual").tests
    )


@pytest.fixture
def train(files, tmp_path):
    def run(*options, exits=0):
        weights = tmp_path / "mine.safetensors"
        brief = ["--steps", "2", "--batch-size", "2", "--device", "cpu"]
        command("train", files / "few", "--out", weights, *brief, *options, exits=exits)
        return weights

    return run


def test_the_flags_of_train_vary_the_recipe(train):
    def learnt(*options):
        tensors = load_file(train(*options))
        return sum(abs(tensors[name]).sum() for name in sorted(tensors) if name != "driftguard")

    usual = learnt()
    assert learnt("--checkpoint-every", "1", "--value-range", "0,4095") == usual
    changes = {"--steps": 3, "--batch-size": 3, "--learning-rate": 0.01, "--erasing": "corner"}
    for flag, value in (changes | {"--reconstruction-weight": 0.1, "--seed": 1}).items():
        assert learnt(flag, value) != usual, flag
    train("--resume", exits=1)  # a finished run leaves no checkpoint


def test_a_reference_holds_the_weights_that_were_trained_for_it(build, train, files):
    weights = train()
    built = build(files / "good", "--weights", weights)
    weights.unlink()
    own, shipped = (scorer(files / "few").to_pandas()["nll"] for scorer in (built.score, score))
    assert (own > shipped).all()
