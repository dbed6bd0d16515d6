"""Mathematical functions and conditions. Given only numbers, they return a number."""

import functools
from typing import Any, Protocol, overload

import numpy as np

from outboard._errors import BadType, Unsupported, error
from outboard._pde import expr
from outboard._pde.arguments import wrong
from outboard._pde.convert import Symbolic, formula, scalar
from outboard._pde.expr import Expr, Scalar, as_expr
from outboard._runtime import core

UNARY: list[str] = []


class Unary(Protocol):
    @overload
    def __call__(self, a: float, /) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, a: Scalar, /) -> Expr: ...


def number_or_formula(result: Expr, operands: tuple[object, ...]) -> Any:
    value = result._formula.value()
    return result if value is None or any(isinstance(a, Symbolic) for a in operands) else value


def unary(name: str, meaning: str) -> Unary:
    def function(a: Scalar, /) -> Any:
        return number_or_formula(
            as_expr(core.call_unary(name, scalar(a, f"{name}'s operand"))), (a,)
        )

    function.__name__ = function.__qualname__ = name
    function.__doc__ = meaning
    UNARY.append(name)
    return function


sqrt = unary("sqrt", "The square root.")
exp = unary("exp", "The exponential.")
log = unary("log", "The natural logarithm.")
sin = unary("sin", "The sine of an angle in radians.")
cos = unary("cos", "The cosine of an angle in radians.")
tan = unary("tan", "The tangent of an angle in radians.")
asin = unary("asin", "The inverse sine, in radians.")
acos = unary("acos", "The inverse cosine, in radians.")
atan = unary("atan", "The inverse tangent, in radians.")
sinh = unary("sinh", "The hyperbolic sine.")
cosh = unary("cosh", "The hyperbolic cosine.")
tanh = unary("tanh", "The hyperbolic tangent.")
asinh = unary("asinh", "The inverse hyperbolic sine.")
acosh = unary("acosh", "The inverse hyperbolic cosine.")
atanh = unary("atanh", "The inverse hyperbolic tangent.")
erf = unary("erf", "The error function.")
erfc = unary("erfc", "One minus the error function.")
floor = unary("floor", "The nearest whole number that is not greater.")
ceiling = unary("ceiling", "The nearest whole number that is not less.")
sign = unary("sign", "-1, 0 or 1.")
Abs = unary("Abs", "The absolute value.")
Not = unary("Not", "The condition that another does not hold.")


def folded(name: str, operands: tuple[Scalar, ...], kind: type[Expr] = Expr) -> Expr:
    if not operands:
        raise error(BadType, f"{name} needs at least one operand.")
    formulas = [scalar(operand, f"{name}'s operand") for operand in operands]
    joined = functools.reduce(functools.partial(core.call_binary, name), formulas)
    result: Expr = number_or_formula(as_expr(joined, kind), operands)
    return result


def atan2(y: Scalar, x: Scalar, /) -> Expr:
    """The angle of the point (x, y), in radians."""
    return folded("atan2", (y, x))


def Min(*operands: Scalar) -> Expr:
    """The least of the operands."""
    return folded("Min", operands)


def Max(*operands: Scalar) -> Expr:
    """The greatest of the operands."""
    return folded("Max", operands)


def Mod(a: Scalar, b: Scalar, /) -> Expr:
    """`a % b`: the remainder, with the sign of b."""
    return folded("Mod", (a, b))


def Lt(lhs: Scalar, rhs: Scalar) -> Expr:
    """The condition `lhs < rhs`."""
    return expr.condition("Lt", lhs, rhs)


def Le(lhs: Scalar, rhs: Scalar) -> Expr:
    """The condition `lhs <= rhs`."""
    return expr.condition("Le", lhs, rhs)


def Gt(lhs: Scalar, rhs: Scalar) -> Expr:
    """The condition `lhs > rhs`."""
    return expr.condition("Gt", lhs, rhs)


def Ge(lhs: Scalar, rhs: Scalar) -> Expr:
    """The condition `lhs >= rhs`."""
    return expr.condition("Ge", lhs, rhs)


def CondEq(lhs: Scalar, rhs: Scalar) -> Expr:
    """The condition that two values are equal."""
    return expr.condition("CondEq", lhs, rhs)


def Ne(lhs: Scalar, rhs: Scalar) -> Expr:
    """The condition that two values differ."""
    return expr.condition("Ne", lhs, rhs)


def And(*conditions: Scalar) -> Expr:
    """The condition that all hold."""
    return folded("And", conditions, expr.Condition)


def Or(*conditions: Scalar) -> Expr:
    """The condition that at least one holds."""
    return folded("Or", conditions, expr.Condition)


def Piecewise(*pieces: tuple[Scalar, Scalar]) -> Expr:
    """The value of the first `(value, condition)` whose condition holds, or else zero."""
    for piece in pieces:
        if not isinstance(piece, tuple | list) or len(piece) != 2:
            raise wrong("each piece of a Piecewise", "a pair (value, condition)", piece)
    pairs = [(scalar(value, "a value"), scalar(test, "a condition")) for value, test in pieces]
    return as_expr(core.piecewise(pairs))


def operator(operation: expr.Binary) -> Any:
    return functools.partial(expr.combine, operation)


UFUNCS: dict[str, Any] = {
    "add": operator(core.add),
    "subtract": operator(core.subtract),
    "multiply": operator(core.multiply),
    "matmul": operator(core.multiply),
    "divide": operator(core.divide),
    "floor_divide": operator(expr.floor_divide),
    "power": functools.partial(expr.call, "pow"),
    "remainder": functools.partial(expr.call, "Mod"),
    "negative": lambda a: -a,
    "square": lambda a: a**2,
    "equal": lambda a, b: a.__eq__(b) if isinstance(a, Symbolic) else b.__eq__(a),
    "not_equal": lambda a, b: not UFUNCS["equal"](a, b),
    "less": Lt, "less_equal": Le, "greater": Gt, "greater_equal": Ge,
    "bitwise_and": And, "bitwise_or": Or, "minimum": Min, "maximum": Max,
    "sqrt": sqrt, "exp": exp, "log": log, "sin": sin, "cos": cos, "tan": tan,
    "arcsin": asin, "arccos": acos, "arctan": atan, "arctan2": atan2,
    "sinh": sinh, "cosh": cosh, "tanh": tanh, "arcsinh": asinh, "arccosh": acosh, "arctanh": atanh,
    "absolute": Abs, "sign": sign, "floor": floor, "ceil": ceiling,
}  # fmt: skip


def apply_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: Any) -> Any:
    """NumPy calls this for its functions, and for an operator whose left side is NumPy's."""
    if method != "__call__" or options or ufunc.__name__ not in UFUNCS:
        shown = next(formula(a).text() for a in (*inputs, 0) if not isinstance(a, np.ndarray))
        raise error(
            Unsupported,
            f"NumPy's `{ufunc.__name__}` cannot be used like this on a formula, such as {shown}.\n"
            "For a field's values, use its `.data`.",
        )
    return UFUNCS[ufunc.__name__](*inputs)
