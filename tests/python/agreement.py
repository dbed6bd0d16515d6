"""Runs a function under NumPy and compiled, and compares all that a caller could see."""

import copy
import functools
import warnings

import numpy as np
import pytest

import outboard as ob

compiled = functools.cache(ob.jit)


def root_of(array):
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def duplicate(arguments):
    """A deep copy in which arrays have the same strides, and overlap in the same way."""
    memo, memory = {}, {}

    def visit(value):
        if type(value) is np.ndarray and id(value) not in memo and value.size:
            root = root_of(value)
            twin = memory.setdefault(id(root), root.copy(order="K"))
            offset = value.ctypes.data - root.ctypes.data
            flat = twin.ravel(order="K").view(np.uint8)
            view = np.ndarray(value.shape, value.dtype, flat, offset, value.strides)
            view.flags.writeable = value.flags.writeable
            memo[id(value)] = view
        elif isinstance(value, list | tuple):
            for item in value:
                visit(item)

    visit(arguments)
    return copy.deepcopy(arguments, memo)


def assert_same(ours, theirs, where="the result"):
    assert type(ours) is type(theirs), f"{where}: {ours!r} against {theirs!r}"
    if isinstance(theirs, np.ndarray | np.generic):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), where
    if isinstance(theirs, np.ndarray | np.generic | float | complex):
        dtype = np.asarray(theirs).dtype
        if dtype.kind in "fc":
            close = 100 * np.finfo(dtype).eps
            np.testing.assert_allclose(ours, theirs, rtol=close, atol=close, err_msg=where)
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=where)
    elif isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs), where
        for place, (a, b) in enumerate(zip(ours, theirs, strict=True)):
            assert_same(a, b, f"{where}[{place}]")
    elif isinstance(theirs, dict):
        assert list(ours) == list(theirs), where
        for key in theirs:
            assert_same(ours[key], theirs[key], f"{where}[{key!r}]")
    elif hasattr(theirs, "__dict__") and not callable(theirs):
        assert_same(dict(sorted(vars(ours).items())), dict(sorted(vars(theirs).items())), where)
    else:
        assert ours == theirs, where


def agree(function, *arguments, **keywords):
    """Returns the compiled function's result, or the exception that both raised."""
    theirs, ours = (
        duplicate((arguments, [*keywords.values()])),
        duplicate((arguments, [*keywords.values()])),
    )

    def call(callee, values):
        return callee(*values[0], **dict(zip(keywords, values[1], strict=True)))

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            expected = call(function, theirs)
    except Exception as exception:
        # NumPy's private exceptions are known by their public bases.
        kind = next(k for k in type(exception).__mro__ if "._" not in k.__module__)
        with pytest.raises(kind) as caught:
            call(compiled(function), ours)
        result = caught.value
    else:
        result = call(compiled(function), ours)
        assert_same(result, expected)
    assert_same(ours, theirs, "the arguments")
    return result


def compilations(function):
    """How many versions of a compiled function there are. The kernel cache may hide a build."""
    return function._versions


def numbers(*shape, dtype=np.float64, seed=0):
    values = np.random.default_rng(seed).uniform(-4, 4, (2, *shape))
    if np.dtype(dtype).kind == "c":
        return np.array(values[0] + 1j * values[1], dtype)
    if np.dtype(dtype).kind in "iub":
        return np.array(
            (values[0] * 30).astype(np.int64) if dtype != np.bool_ else values[0] > 0
        ).astype(dtype)
    return np.array(values[0], dtype)
