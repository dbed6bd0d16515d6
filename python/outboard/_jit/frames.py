"""The variables of one call that is being read."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Hashable
from typing import Any

from outboard._jit import regions
from outboard._jit.faults import bound, fail
from outboard._jit.flow import Scope, Statement
from outboard._jit.trace import current, refuse
from outboard._jit.values import MISSING, Instance, Mutable

# A jump that is pending is a variable of the frame. `continue` sets the first, `break` the first
# two, and `return` all three.
SKIP, STOP, RETURN = FLAGS = ("%skip", "%stop", "%return")
RESULT = "%result"


class Frame(Mutable):
    """A name that is absent is dead. One that is live but not bound has the value MISSING."""

    def __init__(
        self, scope: Scope, parent: Frame | None, function: int, file: bytes, path: Hashable
    ) -> None:
        self.scope = scope
        self.parent = parent
        self.function = function
        """The object outside whose closure and globals are beyond the last parent."""
        self.file = file
        self.path = path
        """The calls that lead here."""
        self.trace = current()
        self.variables: dict[str, Any] = dict.fromkeys(FLAGS, False)
        self.owned = -1
        """The names that may change here: inside a region, only those that pass through it."""
        self.statement: Statement | None = None
        self.is_outermost = False
        self.begin(None)

    def read(self, key: str) -> Any:
        return self.variables.get(key, MISSING)

    def put(self, key: str, value: Any) -> None:
        self.variables[key] = value

    def locate(self, node: ast.expr | ast.stmt) -> None:
        self.trace.locate(self.file, node)

    def home(self, name: str) -> tuple[Mutable, str]:
        """Where a name is bound, and its key there."""
        frame: Frame | None = self
        while frame is not None and name not in frame.scope.globals:
            if name in frame.scope.bits:
                return frame, name
            frame = frame.parent
        outside = self.trace.outside
        cell = outside.cell(self.function, name) if frame is None else None
        if isinstance(cell, Instance):
            return cell, "cell_contents"
        return outside.globals_of(self.function), name

    def load(self, name: str) -> Any:
        home, key = self.home(name)
        value = home.read(key)
        if value is MISSING and not isinstance(home, Frame):
            value = getattr(builtins, name, MISSING)
            if value is MISSING:
                fail(NameError(f"name {name!r} is not defined"))
        return bound(value, name, UnboundLocalError if home is self else NameError)

    def store(self, name: str, value: Any) -> None:
        bit = self.scope.bits.get(name)
        if bit is None:
            regions.write(*self.home(name), value)
        elif bit & self.owned:
            self.variables[name] = value
        elif self.variables.get(name) is not value:
            refuse(f"binding {name} under a condition inside an expression", "Use an if statement.")

    def drop(self, names: int) -> None:
        """Lets go of dead names, so that the builder may reuse their arrays."""
        for name in self.scope.names_of(names & self.owned & ~self.scope.captured):
            self.variables.pop(name, None)

    def needed_after(self, statement: Statement) -> int:
        """The names that are live once it has run, given the jumps that may be pending."""
        skip, stop, returned = (self.variables[flag] for flag in FLAGS)
        needed = statement.live_after if skip is not True else 0
        if skip is False or returned is True or statement.loop is None:
            return needed
        return needed | (statement.loop.live_after if stop is True else statement.loop.live_within)
