"""Shortening a message by priority. Its cause and its link are the last to go."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, product

from driftguard.monitoring.alerting.message import Message, lines

MAX_LISTED = 10  # segments that are told of one by one
_MAX_NAMES = 1000  # characters, for naming the others
_SHORTEST_TITLE = 24


def shorten(message: Message, fits: Callable[[str, str], bool]) -> tuple[str, str]:
    """The fullest title and body that fit; failing that, the shortest."""
    for title, body in _versions(message):
        if fits(title, body):
            break
    return title, body


def named(segments: Sequence[str], room: int = _MAX_NAMES) -> str:
    """As many names as there is room for, and at least one."""
    ends = accumulate(len(segment) + 2 for segment in segments)
    count = max(1, sum(end <= room for end in ends))
    names = ", ".join(segments[:count])
    return f"{names} and {len(segments) - count} more" if count < len(segments) else names


def clip_title(title: str, length: int) -> str:
    """In the middle, since its end says what is wrong."""
    if len(title) <= length:
        return title
    tail = min(len(title.rpartition(":")[2]) + 1, length * 2 // 3)
    return f"{title[: length - tail - 3]}...{title[-tail:]}"


def _versions(message: Message) -> Iterator[tuple[str, str]]:
    title, summaries, link = message.title, message.summaries, message.link
    yield title, message.body

    if len(summaries) == 1:
        yield title, summaries[0].text
    elif summaries:
        listings = range(min(len(summaries), MAX_LISTED), -1, -1)
        for room, listed in product((_MAX_NAMES, 300, 100, 30), listings):
            parts = [lines(message.cause, link), *(each.text for each in summaries[:listed])]
            if rest := [each.segment for each in summaries[listed:]]:
                parts.append(f"{'Also' if listed else 'Segments'}: {named(rest, room)}")
            yield title, "\n\n".join(filter(None, parts))

    cause = message.cause or message.body
    gist = cause.partition(".")[0] if cause.startswith("Likely cause") else ""
    yield title, lines(cause, link)
    for length in _ever_less(len(cause), len(gist) + 15):
        yield title, lines(f"{cause[:length].rstrip()}...", link)
    for length in _ever_less(len(title), _SHORTEST_TITLE):
        if body := lines(gist, link):
            yield clip_title(title, length), body
    yield title, gist or cause  # half a link leads nowhere


def _ever_less(length: int, least: int) -> Iterator[int]:
    while length > least:
        yield length
        length -= 1 + length // 30
    yield least
