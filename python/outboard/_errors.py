"""The errors that Outboard raises. Each is also the built-in type that NumPy would raise."""

import re
import sys
from contextvars import ContextVar
from typing import TypeVar

import numpy as np


class Error(Exception):
    """The base of every error that Outboard raises.

    The message begins with the line of your program that is at fault, and ends with a remedy.
    """

    __module__ = "outboard"


class BadValue(Error, ValueError):
    pass


class BadType(Error, TypeError):
    pass


class BadIndex(Error, IndexError):
    pass


class OutOfMemory(Error, MemoryError):
    pass


class NotFinite(Error, FloatingPointError):
    pass


class BrokenEnvironment(Error, OSError):
    pass


class Bug(Error, RuntimeError):
    pass


class Unsupported(Error, NotImplementedError):
    pass


class NeedsConstant(Unsupported):
    """A compiled function's structure depends on a value of the run."""


class DivisionByZero(Error, ZeroDivisionError):
    pass


class Overflow(Error, OverflowError):
    pass


class BadMatrix(Error, np.linalg.LinAlgError):
    pass


class BadAxis(Error, np.exceptions.AxisError):
    pass


class MissingAttribute(Error, AttributeError):
    pass


class MissingImport(Error, ImportError):
    pass


# In the order of outboard::Error::Kind.
KINDS: tuple[type[Error], ...] = (
    BadValue, BadType, BadIndex, OutOfMemory, NotFinite, BrokenEnvironment, Bug,
    Unsupported, DivisionByZero, Overflow, BadMatrix, BadAxis, Error,
)  # fmt: skip

Kind = TypeVar("Kind", bound=Error)
Line = tuple[bytes, int]

line_being_read: ContextVar[Line | None] = ContextVar("line_being_read", default=None)
"""While `jit` reads a function, its line stands in for the caller's."""


def user_line() -> Line:
    """The file and line of the innermost caller outside this package."""
    if line := line_being_read.get():
        return line
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("outboard._"):
        frame = frame.f_back
    return frame.f_code.co_filename.encode(errors="replace"), frame.f_lineno


def error(kind: type[Kind], message: str) -> Kind:
    """An error whose message begins with the user's line."""
    file, number = user_line()
    return kind(f"{file.decode().rpartition('/')[2]}:{number}: {message}")


def from_library(kind: int, text: bytes) -> Error:
    """Called by the binding. C++ operators cannot know their line, which Python does."""
    message = text.decode(errors="replace")
    if re.match(r'[^"\n]+:\d+: ', message):
        return KINDS[kind](message)
    return error(KINDS[kind], message)
