"""An operator as a function from some of its fields to others."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from outboard._errors import Unsupported, error
from outboard._frameworks import Framework
from outboard._pde.dimensions import Constant
from outboard._pde.functions import Function
from outboard._pde.operator import Operator
from outboard._pde.overrides import Overrides
from outboard._pde.ports import check_members, components, formula, listed
from outboard._runtime import core
from outboard._torch.autograd import Layer, Run, is_inexact, needs_gradient, recorded, shared

_OF_APPLY = ("time_m", "time_M", "dt", "device", "check_finite", "progress", "replace")
_OF_VJP = ("memory", "scratch", "compress")
_TORCH = Framework("a tensor", "Use its `.reshape` or `.expand`; for a batch, a loop.")


def _fields_among(arguments: Mapping[str, Any]) -> list[Function]:
    values = [*arguments.values(), *(arguments.get("replace") or {}).values()]
    return [value for value in components(values) if isinstance(value, Function)]


def _values(target: core.Function | np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """No view is held between calls, so that other runs can leave the field on a device."""
    return target.data() if isinstance(target, core.Function) else np.asarray(target)


def _written(
    operator: Operator, run: Overrides, inputs: list[Any], replacements: list[Function]
) -> list[Any]:
    """What a run writes besides the inputs: the operator's fields, or what stands in for them."""
    stand_ins: list[tuple[core.Formula, Any]] = [(s.field.formula(), s.array) for s in run.arrays]
    stand_ins += [(formula(field), field._field) for field in replacements]
    found = []
    for field in operator._operator.fields():
        is_input = any(field.formula().same(formula(item)) for item in inputs)
        if is_input or not any(equation.writes(field) for equation in operator._equations):
            continue
        new = next((new for old, new in run.replacements if old.same(field.formula())), None)
        found += [field] if new is None else [held for name, held in stand_ins if name.same(new)]
    return found


def _checked(target: Function | Constant, argument: Any) -> np.ndarray[Any, Any]:
    values = np.asarray(shared(argument, f"the argument for {target.name!r}"))
    _TORCH.check_argument(target, values)
    return values


class OperatorFunction(Layer):
    """Takes a tensor for each input, and gives one for each output."""

    def __init__(
        self, operator: Operator, inputs: Any, outputs: Any, arguments: dict[str, Any]
    ) -> None:
        self._operator = operator
        self._inputs = listed(inputs, "inputs", Function | Constant, "a field or a constant")
        self._outputs = listed(outputs, "outputs", Function, "a field")
        self._of_vjp = {name: arguments.pop(name) for name in _OF_VJP if name in arguments}
        self._of_apply = arguments
        grid = operator._names.grid
        if grid is not None and grid.comm().size() > 1:
            message = "a tensor cannot stand for a field that is spread over ranks."
            raise error(Unsupported, f"{message}\nGive the Grid `comm=MPI.COMM_SELF`.")
        by_name = {name: value for name, value in arguments.items() if name not in _OF_APPLY}
        run = operator._fixed.extended(arguments.get("replace"), by_name)
        check_members(operator, self._inputs + self._outputs, run.pairs(arguments.get("dt")))
        written = _written(operator, run, self._inputs, _fields_among(arguments))
        self._state = [(w, _values(w).copy() if _values(w).any() else 0) for w in written]

    def _call(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        _TORCH.check_call(self._inputs, arguments, keywords)
        given = list(map(_checked, self._inputs, arguments))
        for item, values in zip(self._inputs, given, strict=True):
            item.data = values
        for holder, first in self._state:
            _values(holder)[...] = first

        wrt = [item for item, a in zip(self._inputs, arguments, strict=True) if needs_gradient(a)]
        outputs = [field for field in self._outputs if is_inexact(field.dtype)]
        pullback = None
        if wrt and outputs:
            options = self._of_vjp | self._of_apply
            pullback = self._operator.vjp(wrt=wrt, outputs=outputs, **options)
        else:
            self._operator.apply(**self._of_apply)
        results = recorded(Run([f.data.copy() for f in self._outputs], pullback), arguments)
        return results[0] if len(results) == 1 else results
