import tomllib

from PIL import Image

from driftguard.backtest.advice import configuration, notes_on_footage
from driftguard.backtest.findings import Trial
from driftguard.backtest.footage import Footage
from driftguard.backtest.references import first_stretch
from driftguard.backtest.request import Request
from driftguard.images.item import Item
from tests.backtest.footage import START, STEP, record, time_of


def dots(count):
    return [Image.new("RGB", (8, 8))] * count


def test_capture_times_give_the_order_and_not_the_names(tmp_path):
    record(tmp_path, dots(20), lambda index: f"{'ba'[index % 2]}_{time_of(index):%Y%m%d_%H%M}.jpg")
    footage = Footage.of(Request(str(tmp_path)))
    assert [item.time for item in footage.items] == [time_of(index) for index in range(20)]
    assert "different cameras" in next(notes_on_footage(footage, [], 0))


def test_a_span_holds_its_start_and_not_its_end(tmp_path):
    request = Request(str(record(tmp_path, dots(20))), since=time_of(5), until=time_of(8))
    assert [item.time for item in Footage.of(request).items] == [*map(time_of, (5, 6, 7))]


def test_an_image_without_a_time_follows_its_neighbour(tmp_path):
    record(tmp_path, dots(20))
    record(tmp_path, dots(1), lambda _: "latest.jpg")
    footage = Footage.of(Request(str(tmp_path)))
    assert (footage.items[-1].relative, footage.items[-1].time) == ("latest.jpg", time_of(19))
    assert "No capture time was found for 1 image" in next(notes_on_footage(footage, [], 0))


def test_long_footage_is_thinned_and_the_monitor_samples_likewise(tmp_path):
    request = Request(str(record(tmp_path, dots(30))), max_images=10, timezone="Europe/Berlin")
    footage = Footage.of(request)
    assert (len(footage.items), footage.n_found) == (10, 30)
    printed = configuration(request, footage, Trial(24, 600, 9, 0, 0, 0, 0), None, START)
    monitor = tomllib.loads(printed)["monitors"]["camera"]
    assert (monitor["window"], monitor["sample"]) == (72, 24)
    assert (monitor["timezone"], monitor["start"]) == ("Europe/Berlin", "2026-03-14T01:00:00+01:00")


def test_the_first_stretch_is_a_whole_day_if_the_footage_can_spare_it():
    def stretch(count, step):
        items = [Item("", bytes, time=START + index * step) for index in range(count)]
        return first_stretch(Footage(items, count, 1, 0))

    assert [stretch(5000, STEP), stretch(5000, STEP / 10)] == [600, 1440]
    assert [stretch(2000, STEP / 10), stretch(400, STEP)] == [600, 200]
