"""Lets formulas pass through SymPy's functions, which scripts written for Devito mix in freely.

To SymPy a formula is an opaque symbol. This module is loaded only once SymPy is in use.
"""

import functools
from collections.abc import Callable
from typing import Any

import sympy  # type: ignore[import-untyped]

from outboard._errors import BadType, Unsupported, error
from outboard._pde import maths
from outboard._pde.convert import formula, matrix
from outboard._runtime import core


class Opaque(sympy.Dummy):  # type: ignore[misc]
    __slots__ = ("formula",)


def to_sympy(scalar: core.Formula) -> Opaque:
    symbol = Opaque(scalar.text(), real=True)
    symbol.formula = scalar
    return symbol


def folded(operation: Callable[[core.Formula, core.Formula], core.Formula]) -> Callable[..., Any]:
    return lambda *operands: functools.reduce(operation, operands)


def binary(name: str) -> Callable[..., Any]:
    return folded(functools.partial(core.call_binary, name))


OPERATIONS: dict[str, Callable[..., core.Formula]] = {
    "Add": folded(core.add),
    "Mul": folded(core.multiply),
    "Pow": binary("pow"),
    "StrictLessThan": binary("Lt"),
    "LessThan": binary("Le"),
    "StrictGreaterThan": binary("Gt"),
    "GreaterThan": binary("Ge"),
    "Equality": binary("CondEq"),
    "Unequality": binary("Ne"),
    "BooleanTrue": lambda: core.number(1),
    "BooleanFalse": lambda: core.number(0),
    **{name: binary(name) for name in ("atan2", "Min", "Max", "Mod", "And", "Or")},
    **{name: functools.partial(core.call_unary, name) for name in maths.UNARY},
}


def from_sympy(value: Any) -> core.Formula:
    kind = type(value).__name__
    if isinstance(value, Opaque):
        return formula_of(value)
    if isinstance(value, sympy.MatrixBase):
        return matrix(list(value) if value.cols == 1 else value.tolist(), "a SymPy matrix")
    if isinstance(value, sympy.Rational) and value.q != 1:
        return core.divide(formula(value.p), formula(value.q))
    if getattr(value, "is_number", False) and value.is_extended_real:
        return core.number(float(value))
    if isinstance(value, sympy.Piecewise):
        return core.piecewise([(from_sympy(part), from_sympy(test)) for part, test in value.args])
    if isinstance(value, sympy.Symbol):
        raise error(BadType, f"the SymPy symbol {value} has no value.\nUse a Constant instead.")
    if kind not in OPERATIONS:
        message = f"SymPy's `{kind}` cannot stand in a formula, as in {value}."
        raise error(Unsupported, f"{message}\nWrite it with the functions of outboard.pde.")
    return OPERATIONS[kind](*map(from_sympy, value.args))


def formula_of(symbol: Opaque) -> core.Formula:
    scalar: core.Formula = symbol.formula
    return scalar
