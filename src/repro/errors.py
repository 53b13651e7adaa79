"""The errors that a user can mend. The command line prints each as one line."""


class InputError(ValueError):
    """An argument or a file cannot be used as it is."""


class MissingDataError(InputError):
    """A corpus, model or result is not on this machine and could not be fetched."""


class FitWarning(UserWarning):
    """A fit was made, but may not do what you meant. The message says what to change."""
