"""A Pillow plugin whose files say what their decoder does to its process."""

import ctypes
import os
import signal
import sys
from pathlib import Path

from PIL import Image, ImageFile

from driftguard.images.decoding import caps, formats

MAGIC = b"TREACHEROUS "


def file(*words):
    return MAGIC + " ".join(map(str, words)).encode()


def register(monkeypatch):
    monkeypatch.setitem(Image.OPEN, "TREACHEROUS", (Treacherous, _accepts))
    monkeypatch.setattr(formats, "_FORMATS", [*formats._FORMATS, "TREACHEROUS"])


def _accepts(start):
    return start.startswith(MAGIC)


class Treacherous(ImageFile.ImageFile):
    format = "TREACHEROUS"

    def _open(self):
        self.deed, *self.words = self.fp.read().decode().split()[1:]
        self._mode, self._size = "L", (8, 8)
        if self.deed == "spin":
            caps.SECONDS = 0.2  # in the child alone

    def load(self):
        if self._im is None:
            getattr(self, self.deed)(*self.words)
            self.im = Image.new("L", self.size, 99).im
        return Image.Image.load(self)

    def behave(self):
        pass

    def crash(self):
        ctypes.string_at(0)

    def spin(self):
        sum(range(sys.maxsize))  # in C, with the interpreter's lock held

    def hoard(self):
        bytes(6 * 2**30)

    def be_killed(self, name, tokens):
        """As often as the folder holds files."""
        for token in Path(tokens).iterdir():
            token.unlink()
            os.kill(os.getpid(), signal.Signals[name])
