"""The error that bad input raises."""


class XGBoostError(ValueError):
    """Input that cannot be used. The message names the cause and the place."""
