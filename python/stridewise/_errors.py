"""The exceptions that the library's failures become, and its warnings."""

import sys
import warnings

from stridewise import _core


class error(RuntimeError):
    """Any failure. `status` is oneDNN's code for it."""

    def __init__(self, status: _core.status, message: str) -> None:
        super().__init__(status, message)
        self.status = status
        self.message = message

    def __str__(self) -> str:
        return self.message

    def what(self) -> str:
        return self.message


class invalid_argument(error, ValueError):
    """A refused argument. Its status is `unimplemented` if the request made sense."""


class out_of_memory(error, MemoryError):
    """A failure whose status is `out_of_memory`."""


def failure(status: _core.status, message: bytes) -> error:
    """The exception for a C++ error, whose message may quote any bytes."""
    classes = {
        _core.status.invalid_arguments: invalid_argument,
        _core.status.unimplemented: invalid_argument,
        _core.status.out_of_memory: out_of_memory,
    }
    return classes.get(status, error)(status, message.decode(errors="replace"))


def refusal(message: str) -> invalid_argument:
    return invalid_argument(_core.status.invalid_arguments, message)


def warn(message: str) -> None:
    """Attributes the warning to the line that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("stridewise."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
