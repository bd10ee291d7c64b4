"""Reading fields such as a camera or a clip out of a file's path."""

import re

from driftguard.errors import DriftguardError

_TOKEN = re.compile(r"(\{[^{}]*\}|\*\*/?|\*|\?)")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class PathPattern:
    """A pattern such as "{segment}/{group}_*.jpg", matched against the end of a path.

    A field and `*` stay within one name, `**` spans folders, and letter case is ignored.
    """

    def __init__(self, pattern: str) -> None:
        tokens = _TOKEN.split(pattern.replace("\\", "/").removeprefix("./"))
        expression = "".join(_translate(token, pattern) for token in tokens)
        try:
            self._regex = re.compile(rf"(?:^|(?<=/)){expression}\Z", re.IGNORECASE | re.DOTALL)
        except re.error:
            raise DriftguardError(f"The pattern {pattern!r} names a field twice.") from None
        self.names = tuple(self._regex.groupindex)

    def fields(self, path: str) -> dict[str, str] | None:
        match = self._regex.search(path.replace("\\", "/"))
        return match.groupdict() if match else None


def _translate(token: str, pattern: str) -> str:
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    if token.startswith("{") and token.endswith("}") and token[1:-1].isidentifier():
        return f"(?P<{token[1:-1]}>[^/]+)"
    if "{" in token or "}" in token:
        raise DriftguardError(
            f"The pattern {pattern!r} is malformed at {token!r}: write a field as {{name}}."
        )
    return re.escape(token)
