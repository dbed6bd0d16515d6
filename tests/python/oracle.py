"""Runs one script under Outboard and under Devito, and compares what it returns."""

import warnings

import numpy as np

import outboard.pde

# Devito rounds its weights to nine digits.
TOLERANCE = 1e-6


def values_of(result):
    items = result if isinstance(result, list | tuple) else [result]
    is_field = [hasattr(item, "dimensions") for item in items]
    return [np.array(i.data if f else i, dtype=float) for i, f in zip(items, is_field, strict=True)]


def under_devito(script):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import devito

        devito.configuration["log-level"] = "ERROR"
        return values_of(script(devito))


def assert_agree(script, tolerance=TOLERANCE):
    """`script(pde)` returns a field, an array or a number, or a list of them."""
    ours, theirs = values_of(script(outboard.pde)), under_devito(script)
    assert any(np.any(values) for values in theirs)
    for number, (got, expected) in enumerate(zip(ours, theirs, strict=True)):
        assert got.shape == expected.shape and np.isfinite(expected).all()
        bound = tolerance * np.abs(expected).max()
        np.testing.assert_allclose(got, expected, rtol=0, atol=bound, err_msg=f"result {number}")
