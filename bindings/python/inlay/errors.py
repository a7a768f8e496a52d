"""What the package raises, besides TypeError for an argument of the wrong type."""

import builtins


class Error(Exception):
    """The base of the others. By itself: a recipe's step, a backup or the library failed."""


class ReplyError(Error):
    """The server answered a command with an error."""

    @property
    def code(self) -> str:
        """The error's first word, such as WRONGTYPE."""
        return str(self).partition(" ")[0]


class StartError(Error):
    """A bad directive, a taken port, or files that cannot be loaded."""


class SaveError(Error):
    """The server has stopped, but could not save its data."""


class ConnectionError(Error, builtins.ConnectionError):
    """The connection is gone or could not be made, or the server or store is closed."""


class OutcomeUnknown(ConnectionError):
    """A command was sent, and may or may not have run."""


class LoginRefused(ConnectionError):
    """The server refused the user, the password or the database."""


class LeaseLost(Error):
    """A holder locked again after its lease had run out."""


class UsageError(Error, ValueError):
    """A request that makes no sense, such as a bad URL or a negative lease."""
