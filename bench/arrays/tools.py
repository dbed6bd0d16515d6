"""Turns a kernel's name into a function of its arguments, for each tool and each of its settings.

Nothing is compiled before the first call. Each tool keeps what it compiles in the given folder.
"""

import inspect
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import numpy_kernels

Kernel = Callable[..., Any]


def with_numpy(name: str, setting: str, folder: Path) -> Kernel:
    return getattr(numpy_kernels, name)


def with_outboard(name: str, setting: str, folder: Path) -> Kernel:
    os.environ["OUTBOARD_CACHE_DIR"] = str(folder)
    import outboard

    return outboard.jit(getattr(numpy_kernels, name))


def with_numba(name: str, setting: str, folder: Path) -> Kernel:
    os.environ["NUMBA_CACHE_DIR"] = str(folder)
    import numba
    import numba_kernels

    options = {"parallel": setting == "parallel", "fastmath": True, "error_model": "numpy"}
    return numba.njit(getattr(numba_kernels, name), cache=True, **options)


def with_dace(name: str, setting: str, folder: Path) -> Kernel:
    os.environ["DACE_library_blas_default_implementation"] = "OpenBLAS"  # noqa: SIM112
    import dace
    import dace_kernels
    from dace.sdfg.utils import load_precompiled_sdfg
    from dace.transformation.auto.auto_optimize import auto_optimize

    program = getattr(dace_kernels, name)
    parameters = list(inspect.signature(getattr(numpy_kernels, name)).parameters)

    @cache
    def compiled() -> Kernel:
        if (folder / "complete").exists():
            return load_precompiled_sdfg(str(folder))
        graph = program.to_sdfg(simplify=True)
        if setting == "auto":
            graph = auto_optimize(graph, dace.DeviceType.CPU)
        graph.build_folder = str(folder)
        function = graph.compile()
        (folder / "complete").touch()
        return function

    sizes: dict[str, int] = {}

    def call(*arguments: object) -> object:
        named = dict(zip(parameters, arguments, strict=True))
        if not sizes:
            sizes.update(symbol_values(program.f.__annotations__, named))
        return compiled()(**named, **sizes, **dace_kernels.CALLBACKS.get(name, {}))

    return call


def symbol_values(types: dict[str, Any], arguments: dict[str, Any]) -> dict[str, int]:
    """Each of DaCe's sizes here is a constant, or a symbol plus a constant."""
    values = {}
    for name, argument in arguments.items():
        if isinstance(argument, np.ndarray):
            for size, length in zip(types[name].shape, argument.shape, strict=True):
                for symbol in getattr(size, "free_symbols", ()):
                    values[str(symbol)] = length - int(size - symbol)
    return values


LOADERS = {"NumPy": with_numpy, "Outboard": with_outboard, "Numba": with_numba, "DaCe": with_dace}
