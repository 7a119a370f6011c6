"""The one error that fairflag raises on purpose."""


class InputError(ValueError):
    """The data or the settings cannot be used. The message says why, and what mends it."""
