"""Dimensions and constants: the symbols of a formula that are not fields."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from outboard._pde import absent
from outboard._pde.arguments import (
    Real,
    Whole,
    encodable,
    instance,
    listed,
    numpy_type,
    optional,
    real,
    text,
    whole,
)
from outboard._pde.convert import scalar
from outboard._pde.expr import Expr, Scalar
from outboard._runtime import core

if TYPE_CHECKING:
    from outboard._pde.grid import Grid


class Spacing(Expr):
    """The distance between a dimension's nodes, as a symbol."""

    def __init__(self, dimension: Dimension) -> None:
        self._formula = dimension._dimension.spacing()

    @property
    def name(self) -> str:
        """Such as "h_x" or "dt"."""
        return str(self)


class Dimension(Expr):
    """An axis of a grid, time, or an axis of your own. In a formula it is the integer index.

    Args:
        size: By default, that of the fields that have the axis.
    """

    _grid: Grid | None = None

    def __init__(self, name: str, size: Whole | None = None, **others: Any) -> None:
        absent.refuse_arguments("Dimension", others)
        size = optional(whole, size, "size")
        self._adopt(core.dimension(encodable(text(name, "name")), size), name)

    def _adopt(self, dimension: core.Dimension, name: str) -> None:
        self._dimension = dimension
        self._formula = dimension.formula()
        self._name = name

    @property
    def name(self) -> str:
        """As it was given; "x", "y", "z", "time" or "t" for a grid's."""
        return self._name

    @property
    def spacing(self) -> Spacing:
        """The distance between nodes; for time, the `dt` given to `apply`."""
        return Spacing(self)

    @property
    def root(self) -> Dimension:
        """The dimension that it comes from in the end: time for `t`, or else itself."""
        return self._grid.time_dim if self._grid and self is self._grid.stepping_dim else self

    def __str__(self) -> str:
        return self._name


def adopted(dimension: core.Dimension, grid: Grid | None, name: str | None = None) -> Dimension:
    """A dimension that the library made."""
    result = object.__new__(Dimension)
    result._adopt(dimension, name or dimension.name())
    result._grid = grid
    return result


def handles(dimensions: object, what: str) -> list[core.Dimension]:
    return [instance(Dimension, d, f"each of {what}")._dimension for d in listed(dimensions)]


class ConditionalDimension(Dimension):
    """Some of its parent's indices. An equation that involves it runs only at those.

    Args:
        factor: Only multiples of this, which are numbered 0, 1, 2, ...
        condition: Only where this holds, such as `u > 0`.
    """

    def __init__(
        self,
        name: str,
        parent: Dimension,
        factor: Whole | None = None,
        condition: Scalar | None = None,
        **others: Any,
    ) -> None:
        from outboard._pde.equations import Eq

        absent.refuse_arguments("ConditionalDimension", others)
        if isinstance(factor, Constant):
            absent.refuse("`factor` that is a Constant", "Give a number.")
        if isinstance(condition, Eq):
            condition = condition._as_condition()
        self._parent = instance(Dimension, parent, "parent")
        self._factor = optional(whole, factor, "factor")
        test = optional(scalar, condition, "condition")
        label = encodable(text(name, "name"))
        self._adopt(core.conditional_dimension(label, parent._dimension, self._factor, test), name)
        self._grid = parent._grid

    @property
    def parent(self) -> Dimension:
        """The dimension whose indices it chooses from."""
        return self._parent

    @property
    def root(self) -> Dimension:
        """That of its parent."""
        return self._parent.root

    @property
    def factor(self) -> int | None:
        """As it was given."""
        return self._factor


class Constant(Expr):
    """A number that can change between runs without compiling again.

    Args:
        dtype: An integer type makes `data` an `int`, and lets it stand in an index. Otherwise
            the value keeps double precision until it is rounded to the type of the equation.
    """

    def __init__(
        self, name: str, value: Real | None = None, *, dtype: Any = None, **others: Any
    ) -> None:
        absent.refuse_arguments("Constant", others)
        self._name = text(name, "name")
        kind = np.float64 if dtype is None else numpy_type(dtype, "dtype")
        if not issubclass(kind, np.integer | np.floating):
            absent.refuse(f"constants of {kind.__name__}", "Use a real or an integer type.")
        self._dtype = kind
        self._is_whole = issubclass(kind, np.integer)
        self._constant = core.Constant(encodable(name), 0)
        self._formula = self._constant.formula()
        if self._is_whole:
            self._formula = core.call_unary("floor", self._formula)
        if value is not None:
            self.data = real(value, "value")

    @property
    def name(self) -> str:
        """As it was given. `apply` takes another value for one run under this name."""
        return self._name

    @property
    def dtype(self) -> Any:
        """As it was given; `np.float64` by default."""
        return self._dtype

    @property
    def data(self) -> float:
        """The value, which can be assigned."""
        return int(self._constant.get()) if self._is_whole else self._constant.get()

    @data.setter
    def data(self, value: Real) -> None:
        number = real(value, f"the value of the constant {self._name!r}")
        self._constant.set(float(np.trunc(number)) if self._is_whole else number)

    value = data

    def _symbol(self) -> core.Formula:
        return self._constant.formula()

    def __str__(self) -> str:
        return self._name
