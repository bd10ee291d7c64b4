"""Putting secrets into settings, and keeping them out of messages."""

import os
import re
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.storage.names import public_name
from driftguard.telemetry import opt_out

_PLACEHOLDER = re.compile(r"\$\{(secret/)?([^}]*)\}")


def has_placeholder(text: str) -> bool:
    return _PLACEHOLDER.search(text) is not None


def expand(text: str) -> str:
    """Replace `${NAME}` by that environment variable and `${secret/name}` by a Secret block."""
    return _PLACEHOLDER.sub(_look_up, text)


def _look_up(placeholder: re.Match[str]) -> str:
    is_block, name = placeholder.groups()
    if is_block:
        return str(load_block(f"secret/{name}").get())
    if value := os.environ.get(name, "").strip():  # one read from a file ends in a line break
        return value
    raise DriftguardError(f"the environment variable {name} is not set")


def load_block(slug: str) -> Any:
    opt_out()
    from prefect.blocks.core import Block

    try:
        return Block.load(slug, _sync=True)  # type: ignore[call-arg]
    except Exception as error:
        raise DriftguardError(
            f"the Prefect block {slug} could not be loaded ({type(error).__name__}); "
            "check its name with `prefect block ls`, and PREFECT_API_URL"
        ) from None


def describe_error(error: BaseException) -> str:
    """One line that is safe to log, store and send."""
    cause = getattr(error, "orig", None) or error  # SQLAlchemy's wrapper repeats the whole query
    text = " ".join(str(cause).split())
    if not isinstance(cause, DriftguardError):
        text = f"{type(cause).__name__}: {text}"
    return public_name(text)[:1000]
