"""`outboard.torch.function`."""

from collections.abc import Callable, Sequence
from typing import Any

from outboard._frameworks import subject
from outboard._pde.dimensions import Constant
from outboard._pde.functions import Function
from outboard._pde.operator import Operator
from outboard._torch.compiled import CompiledFunction
from outboard._torch.operators import OperatorFunction


def function(
    op: Operator | Callable[..., Any],
    /,
    *,
    inputs: Sequence[Function | Constant] | None = None,
    outputs: Sequence[Function] | None = None,
    **apply_arguments: Any,
) -> Callable[..., Any]:
    """An operator or a compiled function, as a function of tensors that PyTorch can differentiate.

    For an operator it takes a tensor for each input, and gives a tensor, or a tuple if there are
    several outputs. Each call starts from the same state: the other fields that the operator
    writes get back the values that they have now.

    For a compiled function it takes that function's arguments, and never changes their arrays.

    Args:
        op: An `Operator`, or a function from `outboard.jit`. A plain function is compiled.
        inputs: The operator's fields and constants that the tensors are stored in.
        outputs: The fields that are returned, as the run leaves them.
        apply_arguments: For `apply`; or `memory`, `scratch` and `compress`, for `vjp`.
    """
    found = subject(op, inputs, outputs, apply_arguments)
    if isinstance(found, Operator):
        return OperatorFunction(found, inputs, outputs, apply_arguments)
    return CompiledFunction(found)
