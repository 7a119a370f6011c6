"""The one error and the one warning that fairflag raises on purpose."""


class InputError(ValueError):
    """The data or the settings cannot be used. The message says why, and what mends it."""


class TradeOffWarning(UserWarning):
    """A fair detector could not both even out the flags and keep whom its base would flag."""
