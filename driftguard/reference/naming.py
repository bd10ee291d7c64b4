"""What images' names say of their order: that it is by kind, or that it runs with time."""

import calendar
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile

from driftguard.images.frame_names import clip_of
from driftguard.storage.listing import natural_order

# A "latest.jpg" among the frames, or a few files in a folder apart, make no second kind.
MAX_STRAY_SHARE = 0.02
# Kinds explain why neighbours are alike once they come in runs: from 0 for shuffled, to 1.
MIN_SORTEDNESS = 0.5
# From the minute on, a time tells images apart, and what follows it is no prefix.
DIGITS_TO_THE_MINUTE = 10

_MADE_UP = re.compile(r"image \d+|row .*|.*, (?:row|line) \d+")
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_CALENDAR_WORDS = "|".join(
    word.lower()
    for words in (calendar.month_name, calendar.month_abbr, calendar.day_name, calendar.day_abbr)
    for word in words
    if word
)
_DATES = (
    rf"(?:19|20)?\d\d{_MONTH}{_DAY}",
    rf"{_DAY}{_MONTH}{_YEAR}|{_MONTH}{_DAY}{_YEAR}|{_YEAR}{_MONTH}",
    rf"{_YEAR}(?:[-_./]w?\d\d?(?!\d)){{0,2}}",
    rf"\d\d?[-_.]\d\d?[-_.](?:{_YEAR}|\d\d)",
    rf"(?:\d\d?[-_. ]?)?(?<![a-z])(?:{_CALENDAR_WORDS})(?![a-z])(?:[-_./ ]?\d\d?(?!\d))?",
)
_CLOCK = r"(?:[-_./ t:h]{0,2}(?:[01]\d|2[0-3])(?:[-_./:hm]?[0-5]\d){0,2}(?:\d{3}){0,2}z?)"
_TIMES = (
    *(f"(?:{date}){_CLOCK}?" for date in _DATES),
    r"1\d{9}(?:\d{3}){0,3}",  # Unix
    r"\d\d?[:h]\d\d(?::\d\d)?|\d\d?h",
    r"(?:year|month|week|day|hour|minute)[-_= ]?\d+",
)
_TOKEN = re.compile(
    rf"(?P<time>(?:{'|'.join(_TIMES)})(?!\d))"
    r"|(?P<word>(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{8,}(?![^\W_])|[^\W\d_]+)"  # a hash is one word
    r"|(?P<number>\d+)"
)

_Tokens = list[re.Match[str]]


class Names:
    def __init__(self, names: Sequence[str]) -> None:
        names = [clip_of(name) or name for name in names]
        paths = ["" if _MADE_UP.fullmatch(name) else name.replace("\\", "/") for name in names]
        shared = paths[0][: _shared_length(min(paths), max(paths))].rpartition("/")[0]
        # The whole path is read, as a date may begin in the folders that all share.
        self._paths = [re.sub(r"\.\w+$", "", path).lower() for path in paths]
        tokens = [_tokens(path) for path in self._paths]
        self.kinds: list[str] = []
        self._counted: list[bool] = []
        for index, own in enumerate(tokens):
            neighbours = tokens[max(0, index - 1) : index] + tokens[index + 1 : index + 2]
            length = _prefix_length(own, neighbours)
            words = [t for t in own[:length] if t.lastgroup != "time" and t.end() > len(shared)]
            self.kinds.append(_spelled(words))
            self._counted.append(length < len(own) and own[length].lastgroup != "word")
        self._counts = Counter(self.kinds)

    @property
    def sorted_by_kind(self) -> bool:
        """Whether folders or prefixes that are not dates or times divide the images into runs."""
        if self._one_kind:
            return False
        count = len(self.kinds)
        alike = sum(a == b for a, b in pairwise(self.kinds)) / (count - 1)
        by_chance = sum(n * (n - 1) for n in self._counts.values()) / (count * (count - 1))
        return alike - by_chance >= MIN_SORTEDNESS * (1 - by_chance)

    @property
    def commonest_kinds(self) -> tuple[str, ...]:
        return tuple(kind for kind, _ in self._counts.most_common(3) if kind)[:2]

    @property
    def running(self) -> bool:
        """Whether the names are one running number or timestamp."""
        usual = self._counts.most_common(1)[0][0]
        keys = [
            [natural_order(part) for part in path.split("/")]
            for path, kind, counted in zip(self._paths, self.kinds, self._counted, strict=True)
            if kind == usual and counted
        ]
        # Every step counts: a list of numbered files that is sorted by class steps back but rarely.
        in_order = sorted(keys) in (keys, keys[::-1])
        return in_order and len(keys) >= (1 - MAX_STRAY_SHARE) * len(self.kinds)

    @property
    def _one_kind(self) -> bool:
        return max(self._counts.values()) >= (1 - MAX_STRAY_SHARE) * len(self.kinds)


def _tokens(path: str) -> _Tokens:
    tokens = list(_TOKEN.finditer(path))
    for index, token in enumerate(tokens):
        is_moment = sum(map(str.isdigit, token["time"] or "")) >= DIGITS_TO_THE_MINUTE
        if is_moment and token.end() > path.rfind("/"):
            return tokens[: index + 1]
    return tokens


def _spelled(words: _Tokens) -> str:
    """With their folders kept apart, so that a reader knows them again."""
    return "".join(w[0] + ("/" if w.string[w.end() :][:1] == "/" else " ") for w in words).rstrip(
        "/ "
    )


def _prefix_length(tokens: _Tokens, neighbours: list[_Tokens]) -> int:
    """How many tokens come before the one that tells this image from its neighbours."""

    def in_name(tokens: _Tokens) -> list[str]:
        return [token[0] for token in tokens if token.end() > token.string.rfind("/")]

    own = in_name(tokens)
    shared = max((_shared_length(own, in_name(other)) for other in neighbours), default=0)
    return len(tokens) - len(own) + max(0, min(shared, len(own) - 1))


def _shared_length(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, (a == b for a, b in zip(one, other, strict=False))))
