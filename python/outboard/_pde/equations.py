"""Equations. They reach the library with their operator, since `solve` takes any `Eq`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np

from outboard._errors import Line, user_line
from outboard._pde import absent
from outboard._pde.arguments import instance, listed
from outboard._pde.convert import Symbolic, formula, not_an_array, wrap
from outboard._pde.dimensions import Dimension, handles
from outboard._pde.expr import Expr, Scalar, condition
from outboard._pde.grid import SubDomain
from outboard._pde.tensors import Operand
from outboard._runtime import core

Self = TypeVar("Self", bound="Eq")


class Statement(absent.Handle):
    """Whatever an `Operator` takes."""

    def _lowered(self) -> core.Eq:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._lowered().text()


class PointEquation(Statement):
    """An injection or an interpolation."""

    def __init__(self, equation: core.Eq) -> None:
        self._equation = equation

    def _lowered(self) -> core.Eq:
        return self._equation


class Equations(list[Statement]):
    """A list of equations, which `+` also joins to a tuple or to one equation."""

    def __add__(self, other: Statement | Iterable[Statement]) -> Equations:  # type: ignore[override]
        return Equations([*self, *listed(other)])

    def __radd__(self, other: Statement | Iterable[Statement]) -> Equations:
        return Equations([*listed(other), *self])


def point_equations(equations: list[core.Eq]) -> Equations:
    return Equations(map(PointEquation, equations))


def side(value: object, what: str) -> Any:
    return value if isinstance(value, Symbolic) else wrap(formula(value, what))


class Eq(Statement):
    """An assignment to a field at every node, or an equation for `solve`.

    If it reads other nodes of the level that it writes, it sweeps in place and sees the new values
    of those that it has passed. Vectors and tensors are assigned one component after another.

    Args:
        subdomain: The nodes to assign; by default, the whole grid.
        implicit_dims: Dimensions that the equation runs over, or is conditional on, though it does
            not name them.
    """

    def __init__(
        self,
        lhs: Operand,
        rhs: Operand = 0,
        subdomain: SubDomain | None = None,
        *,
        implicit_dims: Dimension | Iterable[Dimension] | None = None,
        **others: Any,
    ) -> None:
        kind = type(self).__name__
        absent.refuse_arguments(kind, others, ["evaluate"])
        self._line: Line = user_line()
        self._lhs = side(lhs, f"the left side of {kind}")
        if isinstance(self._lhs, Expr) and isinstance(rhs, np.ndarray) and rhs.ndim > 0:
            raise not_an_array(rhs, f"the right side of {kind}")
        self._rhs = side(rhs, f"the right side of {kind}")
        self._subdomain = subdomain
        self._box = (
            None if subdomain is None else instance(SubDomain, subdomain, "subdomain")._box()
        )
        self._implicit_dims = handles(implicit_dims, "implicit_dims")

    @property
    def lhs(self) -> Any:
        """The left side."""
        return self._lhs

    @property
    def rhs(self) -> Any:
        """The right side."""
        return self._rhs

    @property
    def subdomain(self) -> SubDomain | None:
        """As it was given."""
        return self._subdomain

    @property
    def evaluate(self: Self) -> Self:
        """The equation with its differences written out, each at its own default place."""
        return self._with_sides(self._lhs, self._rhs.evaluate)

    def subs(self: Self, *pairs: Any, simultaneous: bool = False) -> Self:
        """`Expr.subs` on both sides."""
        sides = (s.subs(*pairs, simultaneous=simultaneous) for s in (self._lhs, self._rhs))
        return self._with_sides(*sides)

    def xreplace(self: Self, pairs: dict[Any, Scalar]) -> Self:
        """`subs`, with all the replacements made at once."""
        return self.subs(pairs, simultaneous=True)

    def _with_sides(self: Self, lhs: Symbolic, rhs: Symbolic) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__, _lhs=lhs, _rhs=rhs)
        return other

    def _as_condition(self) -> Expr:
        return condition("CondEq", self._lhs, self._rhs)

    def _lowered(self) -> core.Eq:
        sides = self._lhs._formula, self._rhs._formula
        adds = isinstance(self, Inc)
        return core.equation(*sides, adds, self._box, self._implicit_dims, *self._line)

    def __repr__(self) -> str:
        return f"{self._lhs} {'+=' if isinstance(self, Inc) else '='} {self._rhs}"


class Inc(Eq):
    """Adds to the left side, summing over the dimensions that only the right side has."""


def solve(eq: Eq | Operand, target: Any, **hints: Any) -> Any:
    """The value of `target` that satisfies an equation, or that makes a formula zero.

    The target is one element of a field, such as `u.forward`, or a vector or tensor of them. The
    equation must be linear in it. Every other element counts as known, its neighbours included.
    """
    absent.refuse_arguments("solve", hints, ["simplify", "rational"])
    residual = eq.lhs - eq.rhs if isinstance(eq, Eq) else eq
    return wrap(core.solve(formula(residual, "what solve is given"), formula(target, "the target")))
