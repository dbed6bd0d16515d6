"""Outboard: a compiler and runtime for numerical programs.

`outboard.pde` states and solves finite-difference equations.
"""

import importlib as _importlib
import typing as _typing

from outboard._errors import Error
from outboard._runtime import Device, counters, devices
from outboard._runtime import version as _version

if _typing.TYPE_CHECKING:
    from outboard import pde

__all__ = ["Device", "Error", "counters", "devices", "pde"]
__version__: str = _version()

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Front doors load on first use, so that each costs only those who use it.
        if name in __all__:
            return _importlib.import_module(f"outboard.{name}")
        raise AttributeError(f"module 'outboard' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
