import json
import random
import sys
from datetime import UTC, datetime, timedelta

import av
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import driftguard
from driftguard import DriftguardError, DriftguardWarning, Reference, read_video
from driftguard.cli.main import app
from driftguard.images.containers import frames as video_frames
from driftguard.images.finding import find_images
from driftguard.images.item import UnreadableImage
from driftguard.images.sources.kinds import source_at
from tests.containers.making import aged, counting, film, names_in, number_in
from tests.images.reading import levels
from tests.monitored_site import HOUR, NOON, Site
from tests.pictures import blurred, clips, scenes

pytestmark = pytest.mark.filterwarnings("ignore:With only")
FASTSTART, FRAGMENTS = {"movflags": "faststart"}, {"movflags": "frag_keyframe+empty_moov"}
STEADY = {"g": 10, "sc_threshold": 0, "preset": "veryfast"}


def shown(items):
    """Each frame's number by its picture, and by its name; None for one that is skipped."""
    found = []
    for item in list(items):
        try:
            found.append((number_in(item.read()), round(float(item.name.split("#t=")[1]) * 10)))
        except UnreadableImage:
            found.append(None)
    return found


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"a.{suffix}", {"g": 12}) for suffix in ("mp4", "mkv", "avi", "MOV", "ts")),
        ("a.mp4", {"g": 12, "x264-params": "open-gop=1:b-adapt=0:scenecut=0"}),
        ("a.mp4", {"g": 12, "muxer": FRAGMENTS}),
        ("a.avi", {"codec": "mpeg4", "bf": 2}),
        ("a.mkv", {"codec": "libx265", "x265-params": "keyint=12:log-level=none"}),
        ("a.webm", {"codec": "libvpx", "g": 25}),
    ],
)
def test_each_frame_is_the_one_that_its_name_says(tmp_path, name, options):
    path = film(tmp_path / name, counting(100), **options)
    sampled = shown(find_images(path))
    assert [(number // 10, number == named) for number, named in sampled] == [
        (second, True) for second in range(10)
    ]
    assert shown(read_video(path, 30)) == [(n, n) for n in range(100)]
    assert [number // 50 for number, _ in shown(read_video(path, 0.2))] == [0, 1]
    assert shown(reversed([*source_at(str(path)).kept()])) == sampled[::-1]


def test_a_frames_time_is_its_clips_and_its_offset(tmp_path):
    def dated(file, _):
        file.metadata["creation_time"] = "2026-03-02T12:00:00Z"

    path = film(tmp_path / "20260301_080000.mp4", counting(30), prepare=dated)
    seconds = [timedelta(seconds=n) for n in range(3)]
    assert names_in(path) == [f"{path.name}#t={n}.000" for n in range(3)]
    assert [item.time for item in find_images(path)] == [NOON + each for each in seconds]
    site = Site(tmp_path, source=path.name, capture_time=True, timezone="Europe/Berlin")
    site.run()
    times = [time[:19] for (time,) in site.sql("select time from images")]
    assert times == [f"2026-03-01 07:00:0{n}" for n in range(3)]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_frames_are_turned_upright(tmp_path, degrees, mirrored):
    (scene,) = map(np.asarray, scenes(1, seed=0))
    path = film(
        tmp_path / "a.mp4",
        [scene],
        prepare=lambda _, stream: stream.set_display_rotation(degrees, hflip=mirrored),
    )
    (frame,) = find_images(path)
    expected = np.rot90(scene, degrees // 90)[:, :: -1 if mirrored else 1]
    assert np.abs(frame.read().astype(int) - expected).mean() < 6


@pytest.mark.parametrize(
    ("layout", "full_range", "matrix"),
    [("yuv420p", False, 1), ("yuv420p", True, 1), ("yuv420p", True, 6), ("yuv420p10le", False, 1)],
)
def test_colour_range_and_matrix_are_the_files_own(tmp_path, layout, full_range, matrix):
    colour, (kr, kb) = np.array([230, 30, 60]), {1: (0.2126, 0.0722), 6: (0.299, 0.114)}[matrix]
    luma = colour @ [kr, 1 - kr - kb, kb]
    yuv = np.array([luma, (colour[2] - luma) / (2 - 2 * kb), (colour[0] - luma) / (2 - 2 * kr)])
    yuv = yuv + [0, 128, 128] if full_range else yuv * [219, 224, 224] / 255 + [16, 128, 128]  # noqa: RUF005
    frame, is_deep = av.VideoFrame(64, 48, layout), "10" in layout
    for plane, value in zip(frame.planes, yuv, strict=True):
        sample = np.uint16(round(4 * value)) if is_deep else np.uint8(round(value))
        plane.update(np.full(plane.buffer_size // sample.itemsize, sample))
    with av.open(str(tmp_path / "a.mkv"), "w") as file:
        stream = file.add_stream("libx264", 10, width=64, height=48, pix_fmt=layout)
        stream.codec_context.color_range, stream.codec_context.colorspace = 1 + full_range, matrix
        file.mux([*stream.encode(frame), *stream.encode()])
    (item,) = find_images(tmp_path / "a.mkv")
    assert np.abs(item.read()[20, 20] - colour).max() <= 3


def test_deep_grey_keeps_its_counts(tmp_path):
    counts = np.random.default_rng(0).integers(29_500, 29_900, (48, 64), np.uint16)
    with av.open(str(tmp_path / "a.mkv"), "w") as file:
        stream = file.add_stream("ffv1", 10, width=64, height=48, pix_fmt="gray16le")
        file.mux([*stream.encode(av.VideoFrame.from_ndarray(counts, "gray16le")), *stream.encode()])
    (item,) = find_images(tmp_path / "a.mkv")
    assert (item.read() == counts).all()


def camera(count, seed):
    """A fixed view with sensor noise, through which something moves."""
    rng = np.random.default_rng(seed)
    view, noise = np.asarray(scenes(1, seed=0)[0]), rng.normal(0, 4, (50, 72, 96, 1))
    for left in rng.integers(0, 80, count):
        frame = (view + np.roll(noise[rng.integers(50)], left, 1)).clip(0, 255).astype(np.uint8)
        frame[30:42, left : left + 12] = 40
        yield frame


def test_key_frames_do_not_look_like_drift(tmp_path):
    """A steady second would meet only key frames in one clip, and none in the other."""
    good = film(tmp_path / "good.mp4", camera(1200, seed=0), **STEADY)
    late = film(tmp_path / "late.mp4", camera(400, seed=1), **STEADY)
    with av.open(str(late)) as file:
        every = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
    reference = Reference.build(good)
    assert reference.ordered
    assert reference.check(every[::10]).status == "drift"  # which is why they are spread
    assert reference.check(late).status == "ok"
    assert reference.check(read_video(late, 1.01)).status == "ok"


def test_independent_clips_are_groups_and_a_recorders_are_not(tmp_path):
    def independent(folder, count, seed):
        frames = clips(count, 5, seed)
        for n in range(count):
            film(tmp_path / folder / f"clip{n}.mp4", frames[5 * n : 5 * n + 5], rate=1)
        return tmp_path / folder

    reference = Reference.build(independent("good", 24, seed=0))
    assert (len({*reference.scores.table.values("group")}), reference.ordered) == (24, False)
    assert reference.check(independent("new", 8, seed=1)).status == "ok"
    assert reference.check(tmp_path / "new" / "clip0.mp4").status == "insufficient_data"
    assert len({*reference.extended(tmp_path / "new").scores.table.values("group")} - {None}) == 32

    for n in range(12):
        film(tmp_path / "recorder" / f"clip{n}.mp4", camera(10, seed=n), rate=1)
    reference = Reference.build(tmp_path / "recorder")
    assert ({*reference.scores.table.values("group")}, reference.ordered) == ({None}, True)


@pytest.mark.parametrize(("name", "muxer"), [("a.mp4", FASTSTART), ("a.mkv", {}), ("a.avi", {})])
def test_a_clip_that_is_cut_short_gives_what_it_has(tmp_path, name, muxer):
    path = film(tmp_path / name, counting(100), muxer=muxer, **STEADY)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.warns(DriftguardWarning, match="cut short, at [56] of its 10 seconds"):
        found = shown(find_images(path))
    assert [number // 10 for number, named in found[:5] if number == named] == [0, 1, 2, 3, 4]
    assert found[-1] is None


def test_frames_that_build_on_damage_are_skipped(tmp_path):
    path = film(tmp_path / "a.mp4", counting(50), **STEADY, bf=0)
    sound = [item.read() for item in read_video(path, 10)]
    with av.open(str(path)) as file:
        packet = [*file.demux()][23]
    content = bytearray(path.read_bytes())
    content[packet.pos + 30 : packet.pos + packet.size] = bytes(packet.size - 30)
    path.write_bytes(content)
    found = shown(items := [*read_video(path, 10)])
    assert [n for n, frame in enumerate(found) if frame is None] == [*range(23, 30)]
    assert all((items[n].read() == sound[n]).all() for n, frame in enumerate(found) if frame)


@pytest.mark.filterwarnings("ignore::driftguard.DriftguardWarning")
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_fuzzed_clips_give_frames_or_reasons(tmp_path, name):
    path, rng = film(tmp_path / name, counting(40), **STEADY), random.Random(0)
    whole = path.read_bytes()
    for _ in range(50):
        content = bytearray(whole)
        for _ in range(rng.randrange(1, 30)):
            content[rng.choice([1, -1]) * rng.randrange(rng.choice([1000, len(whole)]))] ^= 0xFF
        path.write_bytes(content)
        try:
            assert levels(path)
        except DriftguardError as error:
            assert "limit" in str(error)


def test_what_cannot_be_read_says_why(tmp_path, monkeypatch):
    path = film(tmp_path / "a.mp4", counting(10))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    assert "damaged" in levels(tmp_path / "list.mp4")[0]
    with pytest.raises(DriftguardError, match="frames a second"):
        read_video(path, 0)
    monkeypatch.setattr(video_frames, "MAX_FRAME_PIXELS", 1000)
    with pytest.raises(DriftguardError, match="64x48 its frames are past the limit"):
        levels(path)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(DriftguardError, match="'video' extra"):
        levels(path)


def test_frames_past_the_limit_are_refused_from_the_header(tmp_path):
    path = film(tmp_path / "a.avi", counting(2), codec="rawvideo")
    size = (64).to_bytes(4, "little") + (48).to_bytes(4, "little")
    path.write_bytes(path.read_bytes().replace(size, (12_000).to_bytes(4, "little") * 2))
    with pytest.raises(DriftguardError, match="past the limit of 35,651,584 pixels"):
        levels(path)


@pytest.mark.parametrize(("name", "muxer"), [("a.mp4", {}), ("a.mkv", {}), ("a.mp4", FRAGMENTS)])
def test_a_monitor_waits_for_a_clip_and_takes_each_frame_once(tmp_path, name, muxer):
    site = Site(tmp_path, window=100)
    whole = film(tmp_path / name, counting(100), muxer=muxer, **STEADY).read_bytes()
    clip = site.incoming / name
    clip.write_bytes(whole[: len(whole) // 2])
    assert ((outcome := site.run()).n_taken, outcome.n_skipped, outcome.warnings) == (0, 0, [])
    aged(clip)  # its recorder seems to have died
    early = site.run().n_taken
    assert (early > 0) == (name == "a.mkv" or bool(muxer))
    clip.write_bytes(whole)
    aged(clip)
    assert [site.run().n_taken for _ in range(2)] in ([10 - early, 0], [9 - early, 0])
    aged(film(clip, counting(30, seed=1), muxer=muxer, **STEADY), 100)  # the name is used again
    assert site.run().n_taken == 3


def test_a_monitor_keeps_clips_in_order_and_their_frames_can_be_exported(tmp_path):
    site = Site(tmp_path, frame_rate=2)
    for n in (1, 2):
        film(site.incoming / f"{n}.mkv", [blurred(im) for im in site.pictures(10)], rate=2)
    assert site.run().n_taken == 20
    windows = [[*pd.read_parquet(window["scores"])["name"]] for window in site.history()]
    assert windows == [
        [f"{site.incoming}/{n}.mkv#t={t / 2:.3f}" for t in range(10)] for n in (1, 2)
    ]
    done = CliRunner().invoke(app, ["export", str(site.path), "1", "--out", str(tmp_path / "out")])
    assert done.exit_code == 0, done.output
    assert {*pd.read_csv(tmp_path / "out" / "labels.csv")["picture"]} == {"original"}


def test_a_frame_without_a_capture_time_counts_back_from_the_end_of_its_clip(tmp_path):
    site = Site(tmp_path, start="2026-03-02T11:59:58")
    aged(
        film(site.incoming / "a.mp4", counting(51)),
        (datetime.now(UTC) - NOON).total_seconds() - 0.5,
    )
    assert site.run(NOON + HOUR).n_taken == 3


def test_the_commands_take_a_rate(tmp_path):
    good = film(tmp_path / "good.mp4", scenes(110, seed=0), rate=2, crf=10)
    new = film(tmp_path / "new.mp4", map(blurred, scenes(20, seed=1)), rate=2, crf=10)

    def run(*words):
        return CliRunner().invoke(app, [*map(str, words), "--frame-rate", "2"])

    assert run("reference", "build", good, "--out", tmp_path / "a.zip").exit_code == 0
    result = json.loads(run("check", new, "--reference", tmp_path / "a.zip", "--json").stdout)
    assert (result["status"], result["n_images"]) == ("drift", 20)
    assert result["reference"]["n_images"] == len(driftguard.score(read_video(good, 2))) == 110
