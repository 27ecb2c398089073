"""The error that reaches users as one line."""


class XNavError(ValueError):
    """Bad input, or a missing resource. The message names the cause and fits on one line."""


class NothingLeft(XNavError):
    """A run was resumed from a checkpoint that has had all its iterations."""
