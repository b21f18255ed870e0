"""What happens when the numbers of a training run outgrow floating point."""


class DivergedError(ValueError):
    """Training has moved the margins to where a gradient is not finite."""
