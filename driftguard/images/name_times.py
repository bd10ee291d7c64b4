"""Reading the time at which an image was taken from its path."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, tzinfo

from driftguard.errors import DriftguardError

# Each gives None for a path of another shape, and a ValueError for figures that are not a time.
Reader = Callable[[str], datetime | None]

_DATE = r"(?<!\d)(?P<Y>(?:19|20)\d\d)(?P<dash>[-_.]?)(?P<m>\d\d)(?P=dash)(?P<d>\d\d)"
_HOUR_AND_MINUTE = r"(?P<H>\d\d)(?P<colon>[-_.:h]?)(?P<M>\d\d)"
_SECOND = r"(?:(?P=colon)|m)(?P<S>\d\d)(?:(?:[._-]|(?=\d{3}(?!\d)))(?P<f>\d{6}|\d{3}|(?<=\.)\d+))?"
# After anything but ISO 8601's T, "-0001" is more likely a counter than an offset.
_ZONE = r"(?!\d)(?: ?(?P<p>[AP]M)\b)?(?P<z>Z(?![a-z])|(?(T)[+-]|\+)\d\d:?\d\d(?!\d))?"
_DATE_AND_TIME = re.compile(
    rf"{_DATE}(?:(?P<T>T)|[-_. ]{{0,3}}| at ){_HOUR_AND_MINUTE}(?:{_SECOND})?{_ZONE}"
)
_TIME_OF_DAY = re.compile(rf"(?P<T>T)?(?<!\d){_HOUR_AND_MINUTE}{_SECOND}{_ZONE}")
_DATE_FOLDER = re.compile(
    r".*(?<!\d)(?P<Y>(?:19|20)\d\d)(?:[-_.]?|/(?:month=)?)(?P<m>\d\d)(?:[-_.]?|/(?:day=)?)"
    r"(?P<d>\d\d)(?!\d)"
)
_UNIX_TIME = re.compile(r"(?<!\d)(\d{10})(?:\.(\d+)|((?:\d{3}){0,3}))(?![^\W_])")
_UNIX_SECONDS = range(1_000_000_000, 2_500_000_000)  # 2001 to 2049

_DIRECTIVES = {
    **dict.fromkeys("ymdHIMS", r"\d\d?"),
    **dict.fromkeys("bB", r"[a-z]{3,9}"),
    "Y": r"\d{4}",
    "j": r"\d{3}",
    "f": r"\d{1,6}",
    "p": r"[ap]m",
    "z": r"Z|[+-]\d\d:?\d\d",
}


def times_in_names(
    paths: Sequence[str], zone: tzinfo = UTC, pattern: "TimePattern | None" = None
) -> list[datetime | None]:
    """For the files of one folder. `zone` is that of times which name none.

    A counter or an id can look like a time, as 000159 does. Its neighbours, such as 000160, give
    it away: so without a pattern, a form counts only if every name of its shape is a real time.
    """
    times: list[datetime | None] = [None] * len(paths)
    if pattern:
        times = [*map(pattern.read, paths)]
    for read in () if pattern else _READERS:
        try:
            times = [time or read(path) for time, path in zip(times, paths, strict=True)]
        except ValueError:
            continue
    return [time and time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC) for time in times]


class TimePattern:
    """A strptime format such as "%d.%m.%y/*_%H%M%S", looked for anywhere in a path."""

    def __init__(self, pattern: str) -> None:
        tokens = re.split(r"(%.?|\*)", pattern.replace("\\", "/"))
        used = [token[1:] for token in tokens if token.startswith("%")]
        if unknown := set(used) - _DIRECTIVES.keys():
            known = " ".join(f"%{letter}" for letter in _DIRECTIVES)
            raise DriftguardError(f"{pattern!r} has %{min(unknown)}, which is not among {known}")
        has_day = "j" in used or ("d" in used and {"m", "b", "B"} & {*used})
        if not ({"Y", "y"} & {*used} and has_day) or len({*used}) < len(used):
            raise DriftguardError(
                f'{pattern!r} needs a year, a month and a day, once each, as in "%y%m%d_%H%M%S"'
            )
        expression = "".join(map(self._translate, tokens))
        whole_numbers = r"(?!(?<=\d)\d)"
        self._regex = re.compile(f".*{whole_numbers}{expression}{whole_numbers}", re.IGNORECASE)

    def read(self, path: str) -> datetime | None:
        match = self._regex.match(path)
        try:
            return _from_fields(match.groupdict()) if match else None
        except ValueError:
            return None

    @staticmethod
    def _translate(token: str) -> str:
        if token.startswith("%"):
            return f"(?P<{token[1]}>{_DIRECTIVES[token[1]]})"
        return "[^/]*?" if token == "*" else re.escape(token)


def _date_and_time(path: str) -> datetime | None:
    match = _DATE_AND_TIME.search(path.rpartition("/")[2])
    return _from_fields(match.groupdict()) if match else None


def _unix_time(path: str) -> datetime | None:
    if not (match := _UNIX_TIME.search(path.rpartition("/")[2])):
        return None
    if int(match[1]) not in _UNIX_SECONDS:
        raise ValueError("not a recent Unix time")
    return datetime.fromtimestamp(float(f"{match[1]}.{match[2] or match[3]}"), UTC)


def _time_in_date_folder(path: str) -> datetime | None:
    folder, _, name = path.rpartition("/")
    date, time = _DATE_FOLDER.match(folder), _TIME_OF_DAY.search(name)
    return _from_fields(date.groupdict() | time.groupdict()) if date and time else None


def _from_fields(groups: dict[str, str]) -> datetime:
    """Groups that are named after strptime's directives."""
    fields = {letter: text for letter, text in groups.items() if text and letter in _DIRECTIVES}
    if "p" in fields and "H" in fields:
        fields["I"] = fields.pop("H")
    if "f" in fields:
        fields["f"] = fields["f"][:6]
    layout = " ".join(f"%{letter}" for letter in fields)
    time = datetime.strptime(" ".join(fields.values()), layout)  # noqa: DTZ007
    if not 1900 <= time.year <= 9000:  # beyond these, a change of zone can overflow
        raise ValueError("the year is out of range")
    return time


_READERS: tuple[Reader, ...] = (_date_and_time, _unix_time, _time_in_date_folder)
