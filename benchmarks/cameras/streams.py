"""The streams and what happens in them. Frames count from 0, in the natural order of their paths.

The events are model-labelled, from contact sheets. docs/cameras.md says where the streams are from.
"""

from dataclasses import dataclass

ROLES = TRAINED_ON, TUNED_ON, HELD_OUT = ("trained on", "tuned on", "held out")


@dataclass(frozen=True)
class Event:
    name: str
    first: int
    last: int
    cause: str

    def overlaps(self, frames: list[int]) -> bool:
        return self.first <= frames[-1] and frames[0] <= self.last


@dataclass(frozen=True)
class Stream:
    name: str
    role: str
    reference: range = range(600)
    events: tuple[Event, ...] = ()
    end: int | None = None  # the files from here on are not used
    on_vehicle: bool = False  # so it has no fixed view to be knocked out of
    slow_faults: bool = False  # they take thousands of frames, so only some streams get them


STREAMS = (
    Stream("roofcam", TRAINED_ON),
    Stream("visitors", TRAINED_ON),
    Stream("mountains", TUNED_ON),
    Stream("fall", TUNED_ON),
    Stream("katkam", TUNED_ON, slow_faults=True),
    Stream("highway", TUNED_ON),
    Stream("pets", TUNED_ON, slow_faults=True),
    Stream("rccar", TUNED_ON, on_vehicle=True),
    Stream(
        "gardenbot",
        TUNED_ON,
        reference=range(520, 880),  # before that, it is still being set up
        events=(
            Event("a bar in view", 974, 997, "obstruction"),
            Event("moved", 1047, 1266, "moved"),
            Event("darker", 1100, 2588, "darker"),
            Event("moved again", 1267, 2588, "moved"),
            Event("black or grey", 2210, 2240, "blank"),
            Event("black or grey again", 2589, 2660, "blank"),
            Event("moved a third time", 2661, 2822, "moved"),
        ),
    ),
    Stream(
        "mycar",
        TUNED_ON,
        on_vehicle=True,
        slow_faults=True,
        events=(
            Event("frozen", 1979, 2460, "frozen"),
            Event("frozen again", 2510, 2548, "frozen"),
        ),
    ),
    Stream("defocusing", TUNED_ON, range(34), (Event("out of focus", 35, 136, "blur"),)),
    Stream("bottles", HELD_OUT),
    Stream("roanoke", HELD_OUT, reference=range(240)),
    Stream("milan", HELD_OUT, reference=range(240)),
    Stream("buildsite", HELD_OUT, slow_faults=True),
    Stream("traffic", HELD_OUT, slow_faults=True),
    Stream(
        "ballscrew",
        HELD_OUT,
        end=1035,
        events=(
            Event("the screw gets soiled", 720, 1034, "content"),
            Event("another size", 855, 1034, "resolution"),
        ),
    ),
    Stream("pilotcar", HELD_OUT, end=9000, on_vehicle=True, slow_faults=True),
    Stream("trackcar", HELD_OUT, on_vehicle=True),
    Stream("occlusion", HELD_OUT, range(60), (Event("bubble wrap", 61, 128, "obstruction"),)),
    Stream("displacement", HELD_OUT, range(60), (Event("turned upwards", 86, 212, "moved"),)),
)
