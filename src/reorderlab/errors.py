"""The exceptions that the command line prints as one line, without a traceback."""


class ReorderlabError(Exception):
    """Base class of every exception that the package raises deliberately."""


class InputError(ReorderlabError, ValueError):
    """A file, array, name or setting is invalid. The message names it and the cause."""


class WrongAnswerError(ReorderlabError):
    """A kernel's result failed its validation."""


class MeasurementError(ReorderlabError):
    """A timing is unreliable, or could not be taken."""
