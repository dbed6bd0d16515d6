"""A compiled function as a function of JAX's arrays. It is traced on examples of their types."""

import functools
from typing import Any, NamedTuple

import numpy as np

import outboard._jit.function as jit  # The reader's modules must be entered here.
from outboard._array.array import Array
from outboard._array.functions import ROWS
from outboard._errors import BadType, BadValue, NeedsConstant, Unsupported, error
from outboard._jax.module import Entry, Module, is_narrow, is_traced, jax
from outboard._jit import calls, naming
from outboard._jit.faults import present
from outboard._jit.trace import current
from outboard._jit.values import Native, type_of

_RESULTS = Array | np.generic | int | float | complex


class _Varying(NamedTuple):
    """All that the translation may know of an argument that is an input of the module."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    is_number: bool
    """It promotes as one of Python's does."""

    def example(self) -> Any:
        if self.is_number:
            return self.dtype.type(1).item()
        return np.zeros(self.shape, self.dtype) if self.shape else self.dtype.type(1)


class _Translation(NamedTuple):
    module: Module
    results: int
    is_tuple: bool


def _kind(leaf: Any) -> Any:
    """Python's integers, like all that is no array or real, are part of the translation."""
    if not isinstance(leaf, jax.Array | np.ndarray | np.generic | Array | float | complex):
        return type(leaf), leaf
    if isinstance(leaf, np.ndarray | np.generic | Array):
        dtype, is_weak = leaf.dtype, False
    else:
        dtype, is_weak = jax.typeof(leaf).dtype, jax.typeof(leaf).weak_type
    if not isinstance(dtype, np.dtype) or dtype.kind not in "biufc" or dtype == np.float16:
        raise error(BadType, f"an array of {dtype} is not supported.\nConvert it with `.astype`.")
    shape = np.shape(leaf)
    return _Varying(shape, jax.dtypes.canonicalize_dtype(dtype), is_weak and not shape)


def _key_name(key: Any) -> str:
    return next(str(getattr(key, name)) for name in ("idx", "key", "name") if hasattr(key, name))


def _load_numbers(numbers: dict[int, _Varying]) -> None:
    """In a reading, turns the examples with these identities from arrays into their one element."""
    trace = current()
    for place, array in enumerate(trace.arguments):
        if kind := numbers.get(id(trace.outside.passed[place][0])):
            number = ROWS["array"](array)[()]
            as_python = type(kind.example())
            trace.arguments[place] = (
                calls.call(as_python, [number], {}) if kind.is_number else number
            )
    trace.loaded.clear()


class CompiledFunction(Entry):
    """Takes the function's own arguments, and gives its results."""

    def __init__(self, function: jit.Jit) -> None:
        self._function = function
        self._translations: dict[Any, _Translation] = {}

    def _call(self, positional: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        names = [*naming.argument_names(self._function.__wrapped__, len(positional)), *keywords]
        if len(set(names)) < len(names):
            raise error(BadType, "an argument is given both by position and by name.")
        found, tree = jax.tree.flatten_with_path([*positional, *keywords.values()])
        leaves = {
            ".".join([names[keys[0].idx], *map(_key_name, keys[1:])]): leaf for keys, leaf in found
        }
        if len(leaves) < len(found):
            raise error(BadValue, "two parts of the arguments have one name.\nRename a key.")
        kinds = {path: _kind(leaf) for path, leaf in leaves.items()}
        key = (tree, len(positional), tuple(kinds.items()), is_narrow())
        try:
            translation = self._translations.get(key)
        except TypeError as cause:
            raise error(
                BadType,
                f"an argument is neither a pytree nor hashable ({cause}).\n"
                "Register its class with JAX, as `jax.tree_util.register_dataclass` does.",
            ) from None
        if translation is None:
            translate = functools.partial(self._translate, names, len(positional), tree, kinds)
            try:
                translation = translate(hides_numbers=True)
            except Unsupported:
                translation = translate(hides_numbers=False)
            _check_inputs(translation.module, leaves, kinds)
            self._translations[key] = translation
        module, count, is_tuple = translation
        outputs = module([leaves[port["name"]] for port in module.description["inputs"]])
        return tuple(outputs[:count]) if is_tuple else outputs[0]

    def _translate(
        self, names: list[str], count: int, tree: Any, kinds: dict[str, Any], *, hides_numbers: bool
    ) -> _Translation:
        """A trace assumes that a number is like its example, such as that an index is not negative.

        It assumes nothing of one that is hidden in an array, but then cannot take a shape from it.
        """
        varying = {path: kind for path, kind in kinds.items() if isinstance(kind, _Varying)}
        examples = {p: k.example() if p in varying else k[1] for p, k in kinds.items()}
        hidden = [path for path, kind in varying.items() if hides_numbers and not kind.shape]
        examples |= {path: np.zeros((), varying[path].dtype) for path in hidden}
        forms: list[tuple[int, bool]] = []
        unfit: list[str] = []

        def read(**_: Any) -> Any:
            _load_numbers({id(examples[path]): varying[path] for path in hidden})
            outside = current().outside
            values = [outside.value(place) for place in range(len(names))]
            keywords = dict(zip(names[count:], values[count:], strict=True))
            # The function is no argument, so that the arrays that it holds are built in.
            function = outside.value(outside.constant(self._function))
            result = present(calls.call(function, values[:count], keywords))
            is_tuple = isinstance(result, tuple | list)
            items = list(map(present, result)) if is_tuple else [result]
            forms.append((len(items), is_tuple))
            unfit[:] = [type_of(item).__name__ for item in items if not isinstance(item, _RESULTS)]
            # Copies, as an argument that is returned would be no result of the compiled code.
            return None if unfit else tuple(map(ROWS["array"], items))

        arguments = dict(zip(names, jax.tree.unflatten(tree, examples.values()), strict=True))
        program = jit.Jit(Native(read), *self._function._options[:2]).program(**arguments)
        if unfit:
            raise error(
                BadType,
                "for JAX, a function must return an array, a number or a tuple of those, and not "
                f"{unfit[0]}.\nReturn the arrays that it computes or updates.",
            )
        module = Module(program._workbench, list(varying))
        # One that never returns fails a check instead.
        return _Translation(module, *(forms[-1] if module.description["results"] else (0, True)))


def _check_inputs(module: Module, leaves: dict[str, Any], kinds: dict[str, Any]) -> None:
    varying = [path for path, kind in kinds.items() if isinstance(kind, _Varying)]
    for path in varying:
        if path in module.description["built_in"]:
            remedy = "List it in `static_argnames`, or pass" if is_traced(leaves[path]) else "Pass"
            raise error(
                NeedsConstant,
                f"{path!r} decides a shape or the form of the code, so it must be known in "
                f"advance.\n{remedy} one of Python's integers.",
            )
    for port in module.description["inputs"]:
        if port["name"] not in varying:
            raise error(
                BadType,
                f"JAX cannot see the array {port['name']!r}.\n"
                "Register its owner's class, as `jax.tree_util.register_dataclass` does.",
            )
    # Its translation would be found again, whatever has become of the object.
    hashes: dict[str, object] = {path: type(leaf).__hash__ for path, leaf in leaves.items()}
    by_identity = tuple(f"{path}." for path, how in hashes.items() if how is object.__hash__)
    for fixed in [*module.description["built_in"], *module.description["constants"]]:
        if fixed.startswith(by_identity):
            raise error(
                BadType,
                f"JAX cannot see when {fixed.partition(' = ')[0]!r} changes.\n"
                "Make its owner a frozen dataclass, or register that class with JAX.",
            )
