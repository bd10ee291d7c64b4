"""The checks whose verdicts are stored in `verdicts-1.json`: a reference, images and options."""

from tests.pictures import blurred
from tests.release.pictures import camera, labelled_clips


def _clips(seed, fault=lambda image: image):
    images, groups = labelled_clips(8, seed)
    return {"images": [fault(image) for image in images], "groups": groups}


def _dimmed(image):
    return image.point(lambda value: value * 0.8)


BATCHES = {
    "camera by day": ("camera-1.ref", lambda: {"images": camera(range(162, 177))}),
    "camera by night": ("camera-1.ref", lambda: {"images": camera(range(183, 198))}),
    "camera by night, as independent images": (
        "camera-1.ref",
        lambda: {"images": camera(range(183, 198)), "consecutive": False},
    ),
    "camera by night, dimmed": (
        "camera-1.ref",
        lambda: {"images": [_dimmed(frame) for frame in camera(range(183, 198))]},
    ),
    "camera out of focus": (
        "camera-1.ref",
        lambda: {"images": [blurred(frame) for frame in camera(range(162, 177))]},
    ),
    "usual clips": ("clips-1.ref", lambda: _clips(71)),
    "usual clips, by KL alone": ("clips-1.ref", lambda: _clips(71) | {"tests": "kl"}),
    "dimmed clips": ("clips-1.ref", lambda: _clips(72, _dimmed)),
    "clips out of focus": ("clips-1.ref", lambda: _clips(73, blurred)),
}
