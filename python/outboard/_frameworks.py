"""The checks that `outboard.torch.function` and `outboard.jax.function` have in common."""

from typing import Any, NamedTuple, cast

import numpy as np

from outboard._errors import BadType, BadValue, error
from outboard._jit.function import Jit, jit
from outboard._pde.dimensions import Constant
from outboard._pde.functions import Function
from outboard._pde.operator import Operator


def subject(op: Any, inputs: Any, outputs: Any, apply_arguments: dict[str, Any]) -> Operator | Jit:
    """What `function` is to wrap, given its arguments. A plain function is compiled."""
    if isinstance(op, Operator):
        return op
    if not callable(op):
        raise error(BadType, f"function takes an Operator or a compiled function, not {op!r}.")
    if inputs is not None or outputs is not None or apply_arguments:
        raise error(
            BadType,
            "only an Operator takes `inputs`, `outputs` and the arguments of apply.\n"
            "Pass a compiled function's arguments when you call it, and its options to jit.",
        )
    return op if isinstance(op, Jit) else cast(Jit, jit(op))


class Framework(NamedTuple):
    """Checks the calls of an operator's function, in one framework's words."""

    an_array: str
    how_to_reshape: str

    def check_call(
        self, inputs: list[Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> None:
        names = ", ".join(repr(item.name) for item in inputs)
        takes = f"the function takes {self.an_array} for each of {names}"
        if keywords:
            raise error(BadType, f"{takes}, by position and not by name.")
        if len(arguments) != len(inputs):
            raise error(BadType, f"{takes}, but was given {len(arguments)}.")

    def check_argument(self, target: Function | Constant, values: Any) -> None:
        what = f"the argument for {target.name!r}"
        is_real = np.dtype(target.dtype).kind == "f"
        if values.dtype.kind not in ("biuf" if is_real else "biu"):
            needed = f"{self.an_array} of {'real numbers' if is_real else 'integers'}"
            raise error(BadType, f"{what} must be {needed}, but holds {values.dtype}.")
        shape = () if isinstance(target, Constant) else target.shape
        if values.shape != shape:
            message = f"{what} has the shape {values.shape}, and must have {shape}."
            raise error(BadValue, f"{message}\n{self.how_to_reshape}")
