"""The one exception that commands show as a line of text instead of a traceback."""


class InputError(Exception):
    """Something the user gave cannot be used. The message names it and says why."""


class NoSamplesError(InputError):
    """A well-formed recording that lasts no time."""
