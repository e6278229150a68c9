"""The one error that users are meant to see."""


class UserError(ValueError):
    """Bad input. The message names the file and the cause; the command line prints it without a traceback."""
