"""`outboard.jax.function`."""

from collections.abc import Callable, Sequence
from typing import Any

from outboard._frameworks import subject
from outboard._jax.compiled import CompiledFunction
from outboard._jax.operators import OperatorFunction
from outboard._pde.dimensions import Constant
from outboard._pde.functions import Function
from outboard._pde.operator import Operator
from outboard._program import Program


def function(
    op: Program | Operator | Callable[..., Any],
    /,
    *,
    inputs: Sequence[Function | Constant] | None = None,
    outputs: Sequence[Function] | None = None,
    **apply_arguments: Any,
) -> Callable[..., Any]:
    """An operator or a compiled function, as a pure function that XLA runs, also under `jax.jit`.

    For an operator it takes an array for each input, and gives an array, or a tuple if there are
    several outputs. Its other fields and constants have the values that they have now, and no call
    changes a field.

    For a compiled function it takes that function's arguments, and never changes their arrays.

    Args:
        op: An `Operator`, a function from `outboard.jit`, or the `Program` of either. A plain
            function is compiled.
        inputs: The operator's fields and constants that the arrays stand for.
        outputs: The fields that are returned, as the run leaves them.
        apply_arguments: The steps, `dt` and replacements, as for `apply`.
    """
    original = op._callable if isinstance(op, Program) else op
    found = subject(original, inputs, outputs, apply_arguments)
    if isinstance(found, Operator):
        return OperatorFunction(found, inputs, outputs, apply_arguments)
    return CompiledFunction(found)
