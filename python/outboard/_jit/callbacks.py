"""`outboard.host`."""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, cast

import numpy as np

from outboard._array import core
from outboard._array.array import Array
from outboard._array.operands import is_supported
from outboard._errors import BadType, error
from outboard._jit.trace import current, refuse
from outboard._pickling import named, reduced, twin_of

_PLAIN = (bool, int, float, complex)


def _result_type(kind: Any) -> np.dtype[Any]:
    is_type = isinstance(kind, np.dtype) or isinstance(kind, type) and issubclass(kind, np.generic)
    if kind in _PLAIN or is_type and is_supported(np.dtype(kind)):
        return cast(np.dtype[Any], np.dtype(kind))
    message = f"returns must be None, a type of number or a tuple of those, not {kind!r}."
    raise error(BadType, message)


class Host:
    """A Python function that compiled code calls on the host."""

    def __init__(self, function: Callable[..., Any], returns: Any) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._returns = returns
        self._is_tuple = isinstance(returns, tuple)
        kinds = returns if self._is_tuple else () if returns is None else (returns,)
        self._results = [(_result_type(kind), any(kind is p for p in _PLAIN)) for kind in kinds]

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)

    def __reduce__(self) -> Any:
        has_taken_name = named(self.__module__, getattr(self, "__qualname__", "")) is self
        is_plain = isinstance(self._function, FunctionType)
        function = self._twin if has_taken_name and is_plain else self._function
        return reduced(Host, function, self._returns)

    @functools.cached_property
    def _twin(self) -> FunctionType:
        return twin_of(cast(FunctionType, self._function))

    def _answers(self, result: Any) -> list[Any]:
        if not self._results:
            return []
        given = result if self._is_tuple else (result,)
        if isinstance(given, tuple | list) and len(given) == len(self._results):
            pairs = list(zip(given, (dtype for dtype, _ in self._results), strict=True))
            if all(_fits(value, dtype) for value, dtype in pairs):
                return [dtype.type(value) for value, dtype in pairs]
        name = getattr(self._function, "__name__", "the host function")
        promised = ", ".join(dtype.name for dtype, _ in self._results)
        raise error(BadType, f"{name} gave {result!r}, but was said to return {promised}.")

    def _traced(self, /, *arguments: Any, **keywords: Any) -> Any:
        """Stands for a call while a function is being read."""
        values = dict[int | str, Any]([*enumerate(arguments), *keywords.items()])
        passed = [key for key, value in values.items() if isinstance(value, Array)]
        fixed = {key: None if key in passed else value for key, value in values.items()}
        for value in fixed.values():
            if not isinstance(value, (*_PLAIN, str, bytes, np.generic, type(None))):
                remedy = "Pass numbers, arrays and constant strings."
                refuse(f"passing {type(value).__name__} objects to a host function", remedy)
        count = len(arguments)

        def call(*given: Any) -> list[Any]:
            rest = fixed | dict(zip(passed, given, strict=True))
            positional = [rest.pop(place) for place in range(count)]
            return self._answers(self._function(*positional, **rest))  # type: ignore[arg-type]

        current().callbacks.append(call)
        current().hosts.append((self._function, len(passed) < len(values)))
        results = core.call_on_host(call, [values[key] for key in passed], self._results)
        return tuple(results) if self._is_tuple else next(iter(results), None)


def _fits(value: Any, dtype: np.dtype[Any]) -> bool:
    if not isinstance(value, (*_PLAIN, np.generic, np.ndarray, Array)) or np.ndim(value) != 0:
        return False
    own = "i" if type(value) is int else np.asarray(value).dtype.kind
    order = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}
    if order.get(own, 4) > order[dtype.kind]:
        return False
    if dtype.kind not in "iu":
        return True
    return np.iinfo(dtype).min <= int(cast(int, value)) <= np.iinfo(dtype).max


def host(function: Any = None, *, returns: Any = None) -> Any:
    """Makes a Python function callable from compiled code. It always runs on the host.

    It gets numbers, and read-only copies of arrays. By other ways it must neither change an array
    that the compiled function uses nor read one that it writes. `returns` is None, a type of number
    such as `float`, or a tuple of those.
    """
    if function is None:
        return functools.partial(host, returns=returns)
    if not callable(function):
        raise error(BadType, f"host takes a function, not {function!r}.")
    return Host(function, returns)
