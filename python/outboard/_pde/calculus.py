"""Vector calculus."""

from typing import Any, overload

from outboard._pde.arguments import each, flattened, optional, real, small
from outboard._pde.convert import formula, wrap
from outboard._pde.expr import Expr, Side, check_method, side_of
from outboard._pde.tensors import Tensor, Vector
from outboard._runtime import core


def options_of(
    call: str, shift: object, order: object, side: object, others: dict[str, Any]
) -> core.CalculusOptions:
    check_method(call, others)
    shifts = [] if shift is None else [0 if cells is None else cells for cells in flattened(shift)]
    return core.CalculusOptions.of(
        each(real, shifts, "shift"),
        optional(small, order, "order"),
        optional(side_of, side, "side"),
    )


@overload
def grad(func: Expr, shift: Any = None, order: Any = None, **others: Any) -> Vector: ...
@overload
def grad(func: Vector, shift: Any = None, order: Any = None, **others: Any) -> Tensor: ...
def grad(
    func: Expr | Vector,
    shift: Any = None,
    order: Any = None,
    *,
    side: Side | None = None,
    **others: Any,
) -> Any:
    """The gradient. For a vector, component (i, j) is the derivative of component i along axis j.

    Args:
        shift: Takes each derivative this many cells from the node along its own axis: one number
            for all axes, or one for each.
        order: The order of accuracy; by default the lowest among the fields inside.
        side: `left` or `right` moves the nodes one that way.
    """
    options = options_of("grad", shift, order, side, others)
    return wrap(core.grad(formula(func, "the operand of grad"), options))


@overload
def div(func: Expr | Vector, shift: Any = None, order: Any = None, **others: Any) -> Expr: ...
@overload
def div(func: Tensor, shift: Any = None, order: Any = None, **others: Any) -> Vector: ...
@overload
def div(func: Any, shift: Any = None, order: Any = None, **others: Any) -> Any: ...
def div(
    func: Any, shift: Any = None, order: Any = None, *, side: Side | None = None, **others: Any
) -> Any:
    """The divergence of a vector or of each column of a tensor, with the options of `grad`.

    For a scalar it is the sum of the first derivatives.
    """
    options = options_of("div", shift, order, side, others)
    return wrap(core.div(formula(func, "the operand of div"), options))


def curl(
    func: Vector, shift: Any = None, order: Any = None, *, side: Side | None = None, **others: Any
) -> Vector:
    """The curl of a vector in three dimensions, with the options of `grad`."""
    options = options_of("curl", shift, order, side, others)
    result: Vector = wrap(core.curl(formula(func, "the operand of curl"), options))
    return result


def diag(func: Expr | Vector, size: int | None = None) -> Tensor:
    """A tensor with a vector, or one scalar, on its diagonal.

    For a scalar there are `size` rows: by default, one for each axis of its grid.
    """
    operand = formula(func, "the operand of diag")
    result: Tensor = wrap(core.diag(operand, optional(small, size, "size")))
    return result
