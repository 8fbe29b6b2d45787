"""Each error is a plait.Error, and also the built-in error that NumPy would raise."""

import builtins


class Error(Exception):
    """What every function of Plait raises. The message names the cause."""


class ValueError(Error, builtins.ValueError):
    """A shape, an option or a file's contents are wrong."""


class IndexError(Error, builtins.IndexError, builtins.ValueError):
    """An index or an axis is out of range."""


class TypeError(Error, builtins.TypeError):
    """An element type, or the type of an argument, is wrong."""


class MemoryError(Error, builtins.MemoryError):
    """An allocation is too large."""


class OSError(Error, builtins.OSError):
    """A file cannot be read or written."""


class FileNotFoundError(OSError, builtins.FileNotFoundError):
    """A file does not exist."""


class FileExistsError(OSError, builtins.FileExistsError):
    """A file exists, and may not be replaced."""


class UnsupportedError(Error, NotImplementedError, builtins.ValueError):
    """The request is valid, but Plait cannot do it."""


class CancelledError(Error):
    """A Runner was told to stop."""


# In the order of plait::ErrorKind.
BY_KIND = (
    ValueError,
    IndexError,
    TypeError,
    MemoryError,
    OSError,
    FileNotFoundError,
    UnsupportedError,
    CancelledError,
)
