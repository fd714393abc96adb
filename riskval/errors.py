"""The error that bad input raises."""


class InputError(ValueError):
    """Bad input. The message names the column, the first rows at fault and the remedy."""
