"""The exception and the warning that driftguard raises on purpose."""

import warnings


class DriftguardError(ValueError):
    """Input or a setting that cannot be used. The message names the cause and is fit to show."""


class DriftguardWarning(UserWarning):
    """The work was done, but its result may not mean what the user expects."""


def warn(message: str) -> None:
    warnings.warn(message, DriftguardWarning, stacklevel=3)
