"""An operator as a pure function from some of its fields to others."""

from typing import Any

from outboard._errors import BadType, BadValue, Unsupported, error
from outboard._frameworks import Framework
from outboard._jax.module import Entry, Module, is_narrow, jax
from outboard._pde.dimensions import Constant
from outboard._pde.functions import Function
from outboard._pde.operator import Operator
from outboard._pde.overrides import Overrides
from outboard._pde.ports import check_members, formula, listed
from outboard._runtime import core

_OF_A_RUN = ("device", "check_finite", "progress")
_JAX = Framework("an array", "Use `broadcast_to`; for a batch, `jax.vmap`.")


def _position(member: Any, items: list[Any]) -> int | None:
    """Of one of the library's fields or constants, among Python's."""
    same = (member is not None and formula(item).same(member.formula()) for item in items)
    return next((place for place, is_same in enumerate(same) if is_same), None)


def _checked(target: Function | Constant, argument: Any) -> Any:
    what = f"the argument for {target.name!r}"
    try:
        values = jax.numpy.asarray(argument)
    except (TypeError, ValueError):
        raise error(BadType, f"{what} must be an array, not {type(argument).__name__}.") from None
    _JAX.check_argument(target, values)
    return values.astype(jax.dtypes.canonicalize_dtype(target.dtype))


def _replace_coordinates(run: Overrides) -> None:
    """As in `apply`, points bring their coordinates along, unless those are replaced too."""
    for old, new in list(run.fields):
        if isinstance(new, core.SparseFunction):
            places = run.names.only(f"{old.name()}_coords")
            assert isinstance(places, core.Function)
            run.fields.append((places, new.coordinates()))


class OperatorFunction(Entry):
    """Takes an array for each input, and gives one for each output."""

    def __init__(
        self, operator: Operator, inputs: Any, outputs: Any, arguments: dict[str, Any]
    ) -> None:
        self._inputs = listed(inputs, "inputs", Function | Constant, "a field or a constant")
        self._outputs = listed(outputs, "outputs", Function, "a field")
        for name in _OF_A_RUN:
            if name in arguments:
                raise error(BadValue, f"`{name}` has no meaning where JAX runs.\nLeave it out.")
        time_m, time_M, dt, replace = (
            arguments.pop(name, None) for name in ("time_m", "time_M", "dt", "replace")
        )
        run, options = operator._options(time_m, time_M, dt, None, False, None, replace, arguments)
        check_members(operator, self._inputs + self._outputs, options[-1])
        self._workbench, fields, numbers = operator._operator.bind_run(*options[:3], options[-1])
        _replace_coordinates(run)

        sources = [_position(constant, self._inputs) for _, constant, _ in numbers]
        self._varying = [
            name for (name, *_), at in zip(numbers, sources, strict=True) if at is not None
        ]
        # For each input of the module, its place among the arguments, or else its value.
        self._sources: list[Any] = [
            run.actual(field).data().copy() if at is None else at
            for field, at in ((field, _position(field, self._inputs)) for field in fields)
        ]
        self._sources += [
            value if at is None else at
            for (name, _, value), at in zip(numbers, sources, strict=True)
            if name in self._varying
        ]
        places = {_position(field, self._outputs): place for place, field in enumerate(fields)}
        for number, output in enumerate(self._outputs):
            if number not in places:
                raise error(BadValue, f"the operator neither reads nor writes {output.name!r}.")
        self._places = [places[number] for number in range(len(self._outputs))]
        self._wide = [field.name() for field in fields if field.data().itemsize == 8]
        self._modules: dict[bool, Module] = {}
        self._module()

    def _module(self) -> Module:
        if is_narrow() and self._wide:
            raise error(
                Unsupported,
                f"{self._wide[0]!r} has 64 bits, which JAX would cut to 32.\n"
                'Set `jax.config.update("jax_enable_x64", True)`.',
            )
        if is_narrow() not in self._modules:
            self._modules[is_narrow()] = Module(self._workbench, self._varying)
        return self._modules[is_narrow()]

    def _call(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        _JAX.check_call(self._inputs, arguments, keywords)
        module = self._module()
        given = list(map(_checked, self._inputs, arguments))
        values = [given[source] if isinstance(source, int) else source for source in self._sources]
        for port, updated in zip(module.description["updates"], module(values), strict=True):
            values[port["input"]] = updated
        results = [jax.numpy.asarray(values[place]) for place in self._places]
        return results[0] if len(results) == 1 else tuple(results)
