"""The one error that bad input raises."""


class InputError(ValueError):
    """A model, a data set or a parameter cannot be used. The message is one sentence."""
