"""An image file written as base64 text, bare or as a data: URL."""

import binascii
import re
from contextlib import suppress

from driftguard.images.item import UnreadableImage

_DATA_URL = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
_AS_PYTHON_PRINTS_BYTES = re.compile(r"b'(.*)'")
_TEXT = re.compile(r"[\w+/=\s-]*", re.ASCII)
_LETTERS = re.compile(r"^[\w+/-]*", re.ASCII)
_TO_STANDARD = bytes.maketrans(b"-_", b"+/")
_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF....WEBP|BM....\0\0\0\0"
    rb"|....(ftyp(hei|mif|avi)|jP  )|\xff\x4f\xff\x51|P[56]\s|.{128}DICM",
    re.DOTALL,
)
_HEAD = 400  # characters that hold any signature, even if it was encoded twice
_SHORTEST = 32
_LONGEST_PATH = 4096
_EXCEL_CELL = 32_767


def is_base64_image(value: object) -> bool:
    """By the signature that it starts with, so that no path, id or token is taken for one."""
    if not isinstance(value, str | bytes) or len(value) < _SHORTEST:
        return False
    head = _as_text(value[:_HEAD]).lstrip().removeprefix("b'")
    if _DATA_URL.match(head):
        return True
    return "." not in head and _layers(head.replace("\\n", "")) > 0


def is_base64(value: object) -> bool:
    """An image or, if it is too long for a path, anything else."""
    if isinstance(value, str) and len(value) > _LONGEST_PATH:
        head = value[:_LONGEST_PATH]
        if _TEXT.fullmatch(head) and not head.islower():
            return True
    return is_base64_image(value)


def decode_image(value: str | bytes) -> bytes:
    text = _as_text(value).strip()
    if len(text) == _EXCEL_CELL and not text.endswith("="):
        raise UnreadableImage(f"its base64 ends at {_EXCEL_CELL:,} characters, where Excel cuts")
    if printed := _AS_PYTHON_PRINTS_BYTES.fullmatch(text):
        text = printed[1].replace("\\n", "")
    if url := _DATA_URL.match(text):
        text = text[url.end() :]
    try:
        # A capture encodes the request's body, which may itself be base64.
        for _ in range(max(1, _layers(text[:_HEAD]))):
            content = from_base64(text)
            text = _as_text(content)
    except ValueError:
        raise UnreadableImage("its base64 is damaged") from None
    return content


def from_base64(text: str) -> bytes:
    """Of either alphabet, wrapped or not, padded or not. Raises ValueError."""
    letters = text.encode("ascii").translate(_TO_STANDARD, b" \t\r\n").rstrip(b"=")
    return binascii.a2b_base64(letters + b"=" * (-len(letters) % 4), strict_mode=True)


def has_signature(content: bytes) -> bool:
    return _SIGNATURE.match(content) is not None


def _layers(head: str) -> int:
    """How often it must be decoded to start as an image file does; 0 if it never does."""
    with suppress(ValueError):
        for layers in (1, 2):
            letters = _LETTERS.findall("".join(head.split()))[0]
            content = from_base64(letters[: len(letters) // 4 * 4])
            if has_signature(content):
                return layers
            head = _as_text(content)
    return 0


def _as_text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode("latin-1")
