"""Scalar formulas and their derivatives."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Generic, SupportsFloat, TypeAlias, TypeVar

import numpy as np

from outboard._errors import BadType, BadValue, MissingAttribute, error
from outboard._pde import absent
from outboard._pde.arguments import Real, Whole, flag, instance, listed, optional, small, wrong
from outboard._pde.convert import (
    LONGEST_LIST,
    Symbolic,
    formula,
    not_an_array,
    scalar,
    substituted,
    wrap,
)
from outboard._runtime import core

if TYPE_CHECKING:
    from outboard._pde.dimensions import Dimension
    from outboard._pde.tensors import Vector

Scalar: TypeAlias = SupportsFloat
Position: TypeAlias = "Scalar | Mapping[Dimension, Scalar] | None"
Weights: TypeAlias = "Iterable[Scalar] | Expr | None"
Result = TypeVar("Result")
Binary = Callable[[core.Formula, core.Formula], core.Formula]

Side = core.Side
left, centered, right = Side.left, Side.centered, Side.right

SHORT_NAME = re.compile(r"(d[txyz]([0-9]+|[lrc])?)+")


def combine(operation: Binary, a: Any, b: Any, kind: type[Expr] | None = None) -> Any:
    """A scalar and a NumPy array give an array of formulas, as in `weights / x.spacing`."""
    for array, other in ((a, b), (b, a)):
        if isinstance(array, np.ndarray) and array.ndim > 0 and isinstance(other, Expr):
            if array.size > LONGEST_LIST:
                raise not_an_array(array, "an operand")
            result = np.empty(array.shape, dtype=object)
            for at, item in np.ndenumerate(array):
                result[at] = combine(operation, *((item, b) if array is a else (a, item)), kind)
            return result
    return wrap(operation(formula(a), formula(b)), kind)


def arithmetic(operation: Binary, a: object, b: object) -> Expr:
    result: Expr = combine(operation, a, b)
    return result


def call(name: str, a: object, b: object) -> Expr:
    return arithmetic(lambda x, y: core.call_binary(name, x, y), a, b)


def condition(name: str, a: object, b: object) -> Expr:
    result: Expr = combine(lambda x, y: core.call_binary(name, x, y), a, b, Condition)
    return result


def floor_divide(a: core.Formula, b: core.Formula) -> core.Formula:
    return core.call_unary("floor", core.divide(a, b))


def as_expr(value: core.Formula, kind: type[Expr] | None = None) -> Expr:
    result: Expr = wrap(value, kind)
    return result


class Differentiable(Symbolic, Generic[Result]):
    """Has derivatives by their short names, such as `dx`, `dt2`, `dxl` and `dx2dy`."""

    if TYPE_CHECKING:
        dt: Result; dt2: Result; dtl: Result; dtc: Result; dtr: Result  # noqa: E702 # fmt: skip
        dx: Result; dx2: Result; dxl: Result; dxc: Result; dxr: Result  # noqa: E702 # fmt: skip
        dy: Result; dy2: Result; dyl: Result; dyc: Result; dyr: Result  # noqa: E702 # fmt: skip
        dz: Result; dz2: Result; dzl: Result; dzc: Result; dzr: Result  # noqa: E702 # fmt: skip

    def __getattr__(self, name: str) -> Result:
        if name in absent.ATTRIBUTES or not SHORT_NAME.fullmatch(name):
            absent.refuse_attribute(self, name)
        try:
            derivative: Result = wrap(self._formula.derivative(name), Derivative)
        except BadValue as cause:
            raise MissingAttribute(str(cause)) from None
        return derivative


class Expr(Differentiable["Derivative"]):
    """A real-valued formula over fields, constants and dimensions. Immutable.

    It has Python's arithmetic, and derivatives by their short names: `dx`, `dt2`, `dxdy`, and
    `dxl`, `dxc` and `dxr` for the left, centred and right differences. `<`, `<=`, `>` and `>=` make
    conditions, which `&`, `|` and `~` join. `==` says whether two formulas are written alike.
    """

    # Fields have `__getitem__`, through which Python would otherwise iterate for ever.
    __iter__ = None

    def __init__(self, value: Scalar) -> None:
        self._formula = scalar(value, "the value of Expr")

    def __add__(self, other: Scalar) -> Expr:
        return arithmetic(core.add, self, other)

    def __radd__(self, other: Scalar) -> Expr:
        return arithmetic(core.add, other, self)

    def __sub__(self, other: Scalar) -> Expr:
        return arithmetic(core.subtract, self, other)

    def __rsub__(self, other: Scalar) -> Expr:
        return arithmetic(core.subtract, other, self)

    def __mul__(self, other: Scalar) -> Expr:
        return arithmetic(core.multiply, self, other)

    def __rmul__(self, other: Scalar) -> Expr:
        return arithmetic(core.multiply, other, self)

    def __truediv__(self, other: Scalar) -> Expr:
        return arithmetic(core.divide, self, other)

    def __rtruediv__(self, other: Scalar) -> Expr:
        return arithmetic(core.divide, other, self)

    def __floordiv__(self, other: Scalar) -> Expr:
        return arithmetic(floor_divide, self, other)

    def __rfloordiv__(self, other: Scalar) -> Expr:
        return arithmetic(floor_divide, other, self)

    def __mod__(self, other: Scalar) -> Expr:
        return call("Mod", self, other)

    def __rmod__(self, other: Scalar) -> Expr:
        return call("Mod", other, self)

    def __pow__(self, other: Scalar) -> Expr:
        return call("pow", self, other)

    def __rpow__(self, other: Scalar) -> Expr:
        return call("pow", other, self)

    def __neg__(self) -> Expr:
        return as_expr(self._formula.negated())

    def __pos__(self) -> Expr:
        return self

    def __abs__(self) -> Expr:
        return as_expr(core.call_unary("Abs", self._formula))

    def __lt__(self, other: Scalar) -> Expr:
        return condition("Lt", self, other)

    def __le__(self, other: Scalar) -> Expr:
        return condition("Le", self, other)

    def __gt__(self, other: Scalar) -> Expr:
        return condition("Gt", self, other)

    def __ge__(self, other: Scalar) -> Expr:
        return condition("Ge", self, other)

    def __and__(self, other: Scalar) -> Expr:
        return condition("And", self, other)

    def __or__(self, other: Scalar) -> Expr:
        return condition("Or", self, other)

    __rand__, __ror__ = __and__, __or__

    def __invert__(self) -> Expr:
        return as_expr(core.call_unary("Not", self._formula), Condition)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Expr):
            return self._formula.same(other._formula)
        return isinstance(other, int | float | np.number) and self._formula.value() == other

    def __hash__(self) -> int:
        value = self._formula.value()
        return self._formula.hash() if value is None else hash(value)

    def __float__(self) -> float:
        if (value := self._formula.value()) is None:
            raise error(
                BadType,
                f"{self} is a formula, and has no one value.\nUse outboard.pde's functions on it "
                "and not math's, or read a field's or a constant's `.data`.",
            )
        return value

    def _sympy_(self) -> object:
        from outboard._pde.sympy_bridge import to_sympy

        return to_sympy(self._formula)

    @property
    def laplace(self) -> Expr:
        """The sum of the second derivatives in space."""
        return as_expr(self._formula.laplace())

    @property
    def T(self) -> Expr:
        """The transpose of a derivative, as a matrix. Any other formula is its own."""
        return as_expr(self._formula.transposed(), Derivative)

    @property
    def evaluate(self) -> Expr:
        """The formula with its differences, averages and solutions written out."""
        return as_expr(self._formula.evaluate())

    def subs(self, *pairs: Any, simultaneous: bool = False) -> Expr:
        """Replaces dimensions, spacings, constants or elements of fields.

        Takes `subs(old, new)` or `subs({old: new, ...})`, in order unless `simultaneous`. Both
        `u.subs(x, x + 1)` and `u.subs(x, x + x.spacing)` are the next node of u.
        """
        return as_expr(substituted(self._formula, pairs, flag(simultaneous, "simultaneous")))

    def _subs(self, old: Scalar, new: Scalar) -> Expr:
        """Devito's own examples spell `subs` this way."""
        return self.subs(old, new)

    def xreplace(self, pairs: Mapping[Any, Scalar]) -> Expr:
        """`subs`, with all the replacements made at once."""
        return self.subs(pairs, simultaneous=True)

    def diff(self, *dimensions: Any, **options: Any) -> Derivative:
        """`Derivative(self, ...)`."""
        return Derivative(self, *dimensions, **options)

    def grad(self, shift: Real | None = None, order: Whole | None = None, **options: Any) -> Vector:
        """`grad(self, ...)`."""
        from outboard._pde.calculus import grad

        result: Vector = grad(self, shift, order, **options)
        return result

    def div(self, shift: Real | None = None, order: Whole | None = None, **options: Any) -> Expr:
        """`div(self, ...)`."""
        from outboard._pde.calculus import div

        result: Expr = div(self, shift, order, **options)
        return result


class Condition(Expr):
    """A comparison, or several joined. In arithmetic it is 1 or 0."""

    def __bool__(self) -> bool:
        if (value := self._formula.value()) is None:
            raise error(
                BadType,
                f"Python cannot decide whether {self} holds, since that varies during a run.\n"
                "Use Min, Max, Piecewise or a ConditionalDimension, and & or | to join conditions.",
            )
        return bool(value)

    def __eq__(self, other: object) -> bool:
        # SymPy's Piecewise begins by comparing each condition with True.
        if other is True and self._formula.value() is None:
            raise error(
                BadType,
                f"{self} varies during a run, so neither Python nor SymPy can compare it with True."
                "\nTake `Piecewise` from outboard.pde and not from SymPy.",
            )
        return super().__eq__(other)

    __hash__ = Expr.__hash__


def side_of(value: object, what: str) -> Side:
    if not isinstance(value, Side):
        raise wrong(what, "`left`, `right` or `centered` from outboard.pde", value)
    return value


def check_method(call_name: str, others: dict[str, Any]) -> None:
    if (method := others.pop("method", None)) not in (None, "FD"):
        absent.refuse(f"derivatives with `method={method!r}`", absent.ROTATED)
    absent.refuse_arguments(call_name, others)


def derivative_options(
    deriv_order: object, fd_order: object, side: object, x0: object, weights: object
) -> core.DerivativeOptions:
    places = x0.values() if isinstance(x0, Mapping) else listed(x0)
    return core.DerivativeOptions.of(
        optional(small, deriv_order, "deriv_order"),
        optional(small, fd_order, "fd_order"),
        optional(side_of, side, "side"),
        [scalar(place, "x0") for place in places],
        [scalar(weight, "each weight") for weight in listed(weights)],
    )


def with_options(
    derivative: Symbolic, x0: object, fd_order: object, side: object, others: dict[str, Any]
) -> Any:
    weights = others.pop("weights", None)
    weights = others.pop("w", weights)
    check_method("Derivative", others)
    options = derivative_options(None, fd_order, side, x0, weights)
    return wrap(derivative._formula.with_options(options), Derivative)


def orders_along(dimensions: tuple[Any, ...]) -> dict[Dimension, int]:
    """Reads `x`, `x, x`, `x, 2` and `(x, 2)`, as SymPy does."""
    from outboard._pde.dimensions import Dimension

    orders: dict[Dimension, int] = {}
    last = None
    for item in (item for group in dimensions for item in listed(group)):
        if isinstance(item, Expr) or last is None:
            last = instance(Dimension, item, "what a Derivative is taken along")
            orders[last] = orders.get(last, 0) + 1
        else:
            orders[last] += small(item, "the order of a Derivative") - 1
    if not orders:
        raise error(BadType, "a Derivative needs a dimension, as in Derivative(u, x).")
    return orders


def for_each(dimensions: list[Dimension], value: Any, what: str) -> list[Any]:
    """An option of a mixed derivative: one for all, a list, or a dictionary by dimension."""
    if isinstance(value, Mapping):
        return [value.get(dimension) for dimension in dimensions]
    values = listed(value) or [None]
    if len(values) not in (1, len(dimensions)):
        raise wrong(what, f"one value, or one for each of {len(dimensions)} dimensions", value)
    return values * (len(dimensions) // len(values))


class Derivative(Expr):
    """A finite difference with exact weights, along one dimension or several.

    Args:
        deriv_order: Which derivative; by default, how often the dimension is given.
        fd_order: The order of accuracy; by default the lowest among the fields inside.
        side: `left` or `right` moves the nodes one that way.
        x0: Where it is taken, such as `x + x.spacing / 2`; by default, where the left side of the
            equation lies.
        weights: One for each node from the lowest, in place of the exact ones. They are divided by
            the power of the spacing, unless they hold a spacing themselves.
    """

    def __init__(
        self,
        expr: Scalar,
        *dimensions: Dimension | tuple[Dimension, Whole] | Whole,
        deriv_order: Whole | Iterable[Whole] | None = None,
        fd_order: Whole | Iterable[Whole] | None = None,
        side: Side | None = None,
        x0: Position = None,
        weights: Weights = None,
        **others: Any,
    ) -> None:
        weights = others.pop("w", weights)
        check_method("Derivative", others)
        counted = orders_along(dimensions)
        axes = list(counted)
        settings = zip(
            for_each(axes, counted if deriv_order is None else deriv_order, "deriv_order"),
            for_each(axes, fd_order, "fd_order"),
            for_each(axes, side, "side"),
            strict=True,
        )
        options = [derivative_options(*setting, x0, weights) for setting in settings]
        along = [(axis._dimension, option) for axis, option in zip(axes, options, strict=True)]
        self._formula = core.derivative(scalar(expr, "what a Derivative is taken of"), along)

    def __call__(
        self,
        x0: Position = None,
        fd_order: Whole | None = None,
        side: Side | None = None,
        *,
        weights: Weights = None,
        **others: Any,
    ) -> Derivative:
        """This derivative with other options, as in `u.dx(x0=x + x.spacing / 2)`."""
        result: Derivative = with_options(self, x0, fd_order, side, others | {"weights": weights})
        return result
