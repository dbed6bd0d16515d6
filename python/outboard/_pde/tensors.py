"""Vectors and tensors of formulas."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

import numpy as np

from outboard._errors import BadIndex, BadType, error
from outboard._pde.arguments import Real, Whole, flag, listed
from outboard._pde.convert import formula, holding, matrix, scalar, substituted, wrap
from outboard._pde.expr import (
    Derivative,
    Differentiable,
    Expr,
    Position,
    Scalar,
    Side,
    as_expr,
    combine,
    with_options,
)
from outboard._runtime import core

Self = TypeVar("Self", bound="Components")
Operand: TypeAlias = "Scalar | Components | Iterable[Any]"


class Components(Differentiable[Any]):
    """What vectors and tensors share. Derivatives by name, such as `dx`, act on each component."""

    # For a vector or tensor field, the field of each component that has one.
    _fields: tuple[Expr | None, ...] = ()

    def _like(self: Self, result: core.Formula) -> Self:
        like: Self = wrap(result)
        return like

    def _array(self) -> np.ndarray[Any, Any]:
        shape, parts = core.take_apart(self._formula)
        array = np.empty(len(parts), dtype=object)
        for k, part in enumerate(parts):
            field = self._fields[k] if self._fields else None
            array[k] = wrap(part, Derivative) if field is None else holding(field, part)
        return array.reshape(shape)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns. A vector is a column."""
        return core.take_apart(self._formula)[0]

    def __len__(self) -> int:
        return self._array().size

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._array().flat))

    def __getitem__(self, index: Whole | slice | tuple[Whole | slice, Whole | slice]) -> Any:
        """`[row, column]`, or one index that counts row by row."""
        array = self._array()
        try:
            found = array[index] if isinstance(index, tuple) else array.ravel()[index]
        except (IndexError, TypeError):
            rows, columns = array.shape
            kind = f"{type(self).__name__} of {rows} by {columns}"
            raise error(BadIndex, f"{index!r} is not an index into a {kind}.") from None
        if not isinstance(found, np.ndarray):
            return found
        if not isinstance(index, tuple):
            return list(found)
        is_row = found.ndim == 1 and not isinstance(index[0], slice)
        return wrap(matrix([found] if is_row else found, "a slice"))

    def values(self) -> list[Any]:
        """The components, row by row. A symmetric or diagonal field gives each field once."""
        if not self._fields:
            return list(self)
        pairs = zip(self, self._fields, strict=True)
        return list(dict.fromkeys(part for part, field in pairs if field is not None))

    def tolist(self) -> list[list[Any]]:
        """The components, as a list of rows."""
        return [list(row) for row in self._array()]

    def applyfunc(self: Self, function: Callable[[Any], Scalar]) -> Self:
        """The result of a function on each component."""
        parts = [scalar(function(part), "what the function returns") for part in self]
        is_vector = isinstance(self, Vector)
        return self._like(core.vector(parts) if is_vector else core.tensor(*self.shape, parts))

    def __add__(self: Self, other: Operand) -> Self:
        return self._like(core.add(self._formula, formula(other)))

    def __radd__(self: Self, other: Operand) -> Self:
        return self._like(core.add(formula(other), self._formula))

    def __sub__(self: Self, other: Operand) -> Self:
        return self._like(core.subtract(self._formula, formula(other)))

    def __rsub__(self: Self, other: Operand) -> Self:
        return self._like(core.subtract(formula(other), self._formula))

    def __mul__(self, other: Operand) -> Any:
        """By a scalar, or the matrix product."""
        return combine(core.multiply, self, other)

    def __rmul__(self, other: Operand) -> Any:
        return combine(core.multiply, other, self)

    __matmul__, __rmatmul__ = __mul__, __rmul__

    def __truediv__(self: Self, other: Scalar) -> Self:
        return self._like(core.divide(self._formula, formula(other)))

    def __neg__(self: Self) -> Self:
        return self._like(self._formula.negated())

    def __pos__(self: Self) -> Self:
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Components) and self.tolist() == other.tolist()

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __call__(
        self: Self,
        x0: Position = None,
        fd_order: Whole | None = None,
        side: Side | None = None,
        **others: Any,
    ) -> Self:
        """Derivatives with other options, as in `v.dx(fd_order=2)`."""
        result: Self = with_options(self, x0, fd_order, side, others)
        return result

    def _moved(self: Self, result: core.Formula) -> Self:
        moved: Self = holding(self, result)
        return moved

    @property
    def forward(self: Self) -> Self:
        """The next time level."""
        return self._moved(core.forward(self._formula))

    @property
    def backward(self: Self) -> Self:
        """The previous time level."""
        return self._moved(core.backward(self._formula))

    @property
    def laplace(self) -> Vector:
        """Of each component of a vector. For a tensor, `div` with second derivatives."""
        result: Vector = wrap(self._formula.laplace())
        return result

    @property
    def evaluate(self: Self) -> Self:
        """Each component with its differences written out."""
        return self.applyfunc(lambda part: part.evaluate)

    def subs(self: Self, *pairs: Any, simultaneous: bool = False) -> Self:
        """`Expr.subs` on each component."""
        return self._like(substituted(self._formula, pairs, flag(simultaneous, "simultaneous")))

    def transpose(self, inner: bool = True) -> Tensor:
        """Swaps rows and columns.

        With `inner`, components that are derivatives are transposed too, so a strain is
        `grad(v) + grad(v).transpose(inner=False)`.
        """
        result: Tensor = wrap(core.transpose(self._formula, flag(inner, "inner")))
        return result

    @property
    def T(self) -> Tensor:
        """`transpose()`."""
        return self.transpose()

    def div(self, shift: Real | None = None, order: Whole | None = None, **options: Any) -> Any:
        """`div(self, ...)`."""
        from outboard._pde.calculus import div

        return div(self, shift, order, **options)


class Vector(Components):
    """A column of formulas, made from a list of them."""

    def __init__(self, components: Iterable[Scalar]) -> None:
        self._formula = core.vector([scalar(part, "a component") for part in listed(components)])

    def dot(self, other: Vector | Iterable[Scalar]) -> Expr:
        """The sum of the products of the components."""
        return as_expr(core.dot(self._formula, formula(other)))

    def outer(self, other: Vector | Iterable[Scalar]) -> Tensor:
        """Component (i, j) is `self[i] * other[j]`."""
        result: Tensor = self * Vector(other).transpose(inner=False)
        return result

    def grad(self, shift: Real | None = None, order: Whole | None = None, **options: Any) -> Tensor:
        """`grad(self, ...)`."""
        from outboard._pde.calculus import grad

        return grad(self, shift, order, **options)

    def curl(self, shift: Real | None = None, order: Whole | None = None, **options: Any) -> Vector:
        """`curl(self, ...)`."""
        from outboard._pde.calculus import curl

        return curl(self, shift, order, **options)


class Tensor(Components):
    """A matrix of formulas, made from a list of its rows."""

    def __init__(self, rows: Iterable[Iterable[Scalar]]) -> None:
        self._formula = formula(rows, "the rows of a Tensor")
        if self._formula.rank() != 2:
            raise error(BadType, "a Tensor is made from a list of rows, each a list of formulas.")

    def trace(self) -> Expr:
        """The sum of the diagonal."""
        return as_expr(core.trace(self._formula))

    def diagonal(self) -> Vector:
        """The components (i, i)."""
        result: Vector = wrap(core.diagonal(self._formula))
        result._fields = self._fields[:: self.shape[1] + 1]
        return result
