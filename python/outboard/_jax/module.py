"""Has JAX call a program's StableHLO."""

import dataclasses
import functools
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from outboard import _errors
from outboard._errors import KINDS, Line, MissingImport, Unsupported, error, from_library
from outboard._runtime import core

try:
    import jax as jax
    import jax.extend.mlir
except ModuleNotFoundError as absence:
    if absence.name != "jax":
        raise
    raise MissingImport(
        "outboard.jax needs JAX.\nInstall it with `pip install jax`.", name="jax"
    ) from None

# A version of StableHLO that has all the operations that a module may use.
_VERSION = "1.5.0"
# As a description calls the `KINDS`.
_KIND_NAMES = (
    "value", "type", "index", "memory", "arithmetic", "environment", "internal",
    "unsupported", "zero_division", "overflow", "linear_algebra", "axis", "raised",
)  # fmt: skip
assert len(_KIND_NAMES) == len(KINDS)


def is_narrow() -> bool:
    """Whether JAX has no arrays of 64 bits just now."""
    return bool(jax.dtypes.canonicalize_dtype("float64").itemsize == 4)


def is_traced(value: object) -> bool:
    return isinstance(value, jax.core.Tracer)


def _types(ports: list[dict[str, Any]]) -> list[Any]:
    return [jax.ShapeDtypeStruct(tuple(port["shape"]), port["dtype"]) for port in ports]


def _refuse_derivative(*_: Any) -> NoReturn:
    raise error(
        Unsupported,
        "JAX cannot differentiate a function from outboard.jax.\n"
        "Give it a rule with `jax.custom_vjp`, or use `jax.lax.stop_gradient` on its arguments.",
    )


@contextmanager
def _blaming(line: Line) -> Iterator[None]:
    token = _errors.line_being_read.set(line)
    try:
        yield
    finally:
        _errors.line_being_read.reset(token)


class Entry:
    """A function that JAX may call, and whose errors still begin with a line of the user's."""

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("jax."):
            frame = frame.f_back
        with _blaming((frame.f_code.co_filename.encode(errors="replace"), frame.f_lineno)):
            return self._call(arguments, keywords)

    def _call(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        raise NotImplementedError


class Module:
    """Takes the inputs that its description lists, and gives the results and then the updates."""

    def __init__(self, workbench: core.Workbench, varying: Sequence[str]) -> None:
        self._source, description = core.stablehlo(workbench, varying, is_narrow())
        self.description: dict[str, Any] = json.loads(description)
        self._inputs = _types(self.description["inputs"])
        self._outputs = _types(self.description["results"] + self.description["updates"])
        self._outputs.append(jax.ShapeDtypeStruct((), "int32"))
        exported = self._exported()
        run = jax.custom_jvp(jax.custom_batching.sequential_vmap(lambda *a: exported.call(*a)))
        run.defjvp(_refuse_derivative)
        self._run = jax.jit(run)

    def _exported(self) -> Any:
        """JAX exports a function of the same types, whose module then gives way to ours."""

        def outboard(*_: Any) -> list[Any]:
            return [jax.numpy.zeros(output.shape, output.dtype) for output in self._outputs]

        blank = jax.export.export(jax.jit(outboard, keep_unused=True))(*self._inputs)
        artifact = jax.extend.mlir.serialize_portable_artifact(self._source, _VERSION)
        return dataclasses.replace(blank, mlir_module_serialized=artifact)

    def _check(self, line: Line, status: Any) -> None:
        if status != 0:
            failure = self.description["failures"][int(status) - 1]
            with _blaming(line):
                raise from_library(_KIND_NAMES.index(failure["kind"]), failure["message"].encode())

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        pairs = zip(values, self._inputs, strict=True)
        *outputs, status = self._run(*(jax.numpy.asarray(v, like.dtype) for v, like in pairs))
        check = functools.partial(self._check, _errors.user_line())
        if self.description["failures"] and is_traced(status):
            jax.lax.cond(status != 0, lambda: jax.debug.callback(check, status), lambda: None)
        elif self.description["failures"]:
            check(status)
        return list(outputs)
