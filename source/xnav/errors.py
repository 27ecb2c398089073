"""The error that reaches users as one line."""


class XNavError(ValueError):
    """Bad input, or a missing resource. The message names the cause and fits on one line."""
