"""The one exception that users are meant to read."""


class InputError(ValueError):
    """A file, model or option is wrong. The message names the place, the cause and, where there is one, the remedy."""
