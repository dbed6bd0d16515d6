"""The state of one reading of a function."""

from __future__ import annotations

import ast
import itertools
import weakref
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FunctionType
from typing import TYPE_CHECKING, Any, NoReturn

from outboard._array import core
from outboard._errors import Unsupported, error, line_being_read

if TYPE_CHECKING:
    from outboard._jit.frames import Frame
    from outboard._jit.loops import Loop
    from outboard._jit.outside import Outside
    from outboard._jit.regions import Region
    from outboard._jit.values import Mutable


class Restart(BaseException):
    """Something has been learnt, so the function must be read again from its start."""


@dataclass
class Lessons:
    """What earlier readings found out. A site is a statement and the calls that lead to it."""

    slots: dict[Hashable, dict[tuple[Hashable, Any], None]] = field(default_factory=dict)
    """For each site, the labels and keys of the attributes and items that it rebinds."""
    unrolled: set[Hashable] = field(default_factory=set)
    copying: set[Hashable] = field(default_factory=set)
    """The sites after which a name stands for different objects on different paths."""
    explore: bool = False
    """Whether the next reading is only to learn which loops must be unrolled."""


class Trace:
    def __init__(self, outside: Outside, lessons: Lessons, arguments: list[Any]) -> None:
        self.outside = outside
        self.lessons = lessons
        self.arguments = arguments
        self.explores, lessons.explore = lessons.explore, False
        self.is_flawed = False
        """Whether the reading goes on with wrong values, to learn what else it lacks."""

        self.loaded: dict[int, Any] = {}
        """The values that stand for the objects outside."""
        self.reshaped: set[int] = set()
        self.frames: list[Frame] = []
        self.regions: list[Region] = []
        self.loops: list[Loop] = []
        self.containers: list[weakref.ref[Mutable]] = []
        self.clock = itertools.count(1)
        self.tokens: dict[Hashable, int] = {}
        self.builders: list[tuple[Callable[[list[Any]], Any], int]] = []
        """For each token, what makes its value, and from how many parts."""
        self.results: list[Any] = []
        self.failures: list[Callable[[Iterator[int]], BaseException]] = []
        self.callbacks: list[Callable[..., Any]] = []
        self.hosts: list[tuple[Any, bool]] = []
        """For each of those, its name and whether it is given constants."""
        self.rebound: list[str] = []
        """The paths of what a call rebinds outside."""
        self.functions: dict[bytes, FunctionType] = {}
        """One from each file that has been read."""
        self.line = (b"", 0)
        self.node: ast.AST | None = None

    def locate(self, file: bytes, node: ast.expr | ast.stmt) -> None:
        self.node = node
        if self.line != (file, node.lineno):
            self.line = (file, node.lineno)
            line_being_read.set(self.line)
            core.set_location(file.rpartition(b"/")[2], node.lineno)


active: ContextVar[Trace] = ContextVar("trace")
current = active.get


def refuse(construct: str, remedy: str) -> NoReturn:
    raise error(Unsupported, f"{construct} is not supported in a compiled function. {remedy}")
