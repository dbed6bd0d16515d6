"""A mistake raises outboard.Error, with the user's line, the object and a remedy."""

import pickle
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import outboard
from outboard import pde
from outboard._errors import KINDS, from_library
from outboard.pde import Eq, Function, Grid, Operator, SparseTimeFunction, TimeFunction, solve


@pytest.fixture
def s():
    grid = Grid(shape=(11, 11), extent=(10, 10))
    u = TimeFunction(name="u", grid=grid, space_order=2)
    m, c = Function(name="m", grid=grid), pde.Constant(name="c", value=1)
    src = SparseTimeFunction(name="src", grid=grid, nt=5, coordinates=[[1, 1], [2, 2]])
    heat = Operator(Eq(u.forward, solve(u.dt - c * u.laplace - m, u.forward)))
    v = pde.VectorFunction(name="v", grid=grid)
    return SimpleNamespace(grid=grid, u=u, m=m, c=c, src=src, heat=heat, v=v)


def message_of(mistake, s, kind):
    """The mistake is a function of one line."""
    with pytest.raises(outboard.Error) as caught:
        mistake(s)
    assert isinstance(caught.value, kind)
    line, _, message = str(caught.value).partition(": ")
    assert line == f"test_errors.py:{mistake.__code__.co_firstlineno}"
    return message


def outside(s):
    s.src.coordinates.data[1] = 12.5, 3
    return Operator(s.src.inject(s.u.forward, s.src))


def saved(s):
    history = TimeFunction(name="history", grid=s.grid, save=4)
    return Operator(Eq(history.forward, history + 1))


def unstable(s):
    s.u.data[0, 5, 5] = 1
    return s.heat


def stranger():
    return Function(name="stranger", grid=Grid(shape=(11, 11), extent=(10, 10)))


def frozen(shape):
    array = np.ones(shape, np.float32)
    array.flags.writeable = False
    return array


BAD_VALUES = [
    (lambda s: outside(s).apply(), r'"src".*point 1 at \(12.5, 3\).*outside.*units'),
    (
        lambda s: solve(s.u.forward**2 - s.u, s.u.forward),
        r"not linear in u\(t \+ 1, x, y\).*earlier",
    ),
    (lambda s: Operator(Eq(s.m, stranger())), r"stranger.*different grid.*one Grid"),
    (lambda s: s.heat.apply(time_M=3), r"\bdt\b"),
    (lambda s: s.heat.apply(dt=0.1), r"time_M"),
    (lambda s: s.heat.apply(time_M=1, dt=0.1, vp=s.m), r"`vp`.*'m'"),
    (lambda s: s.heat.apply(time_M=1, dt=0.1, m=np.ones((3, 3))), r"\bm\b.*\b11\b"),
    (lambda s: s.heat.apply(time_M=2**70, dt=0.1), r"time_M is too large"),
    (lambda s: s.heat.apply(time_M=1, dt=0.1, device="abacus"), r"abacus.*cpu"),
    (lambda s: Grid(shape=(4, 0)), r"shape"),
    (lambda s: Grid(shape=(4, 4), extent=(1, 2, 3)), r"extent"),
    (lambda s: Function(name="f", grid=s.grid, space_order=-1), r"space_order"),
    (lambda s: Function(name="f", grid=s.grid, avg_mode="median"), r"avg_mode.*harmonic"),
    (lambda s: setattr(s.m, "data", np.ones(4)), r"'m'.*\(11, 11\)"),
    (lambda s: pde.SparseFunction("p", s.grid, coordinates=[[1, 2, 3]]), r"'p'.*2 numbers"),
    (lambda s: pde.SparseFunction("p", s.grid, coordinates=[[1, 2], [3]]), r"'p'.*ragged"),
    (lambda s: Operator(Eq(s.m + 1, 0)), r"left side"),
]
BAD_TYPES = [
    (lambda s: Grid(shape=(4.5, 4)), r"shape must be a whole number, not 4.5"),
    (lambda s: Function(name=3, grid=s.grid), r"name must be a string"),
    (lambda s: Function(name="f", grid=(11, 11)), r"grid must be a Grid"),
    (lambda s: Function(name="f", grid=s.grid, spaceorder=2), r"no argument `spaceorder`"),
    (lambda s: SparseTimeFunction(name="p", grid=s.grid, nt=1), r"'p' needs `npoint`"),
    (lambda s: s.u + "1", r"a formula or a real number, not '1'"),
    (lambda s: s.u * 1j, r"a formula or a real number"),
    (lambda s: Eq(s.m, s.m.data), r"array of shape \(11, 11\).*Function"),
    (lambda s: Eq(s.m, s.u * s.m.data), r"array of shape \(11, 11\).*Function"),
    (lambda s: Eq(s.m, 1, subdomain="interior"), r"must be a SubDomain"),
    (lambda s: Operator([s.u.laplace]), r"must be an Eq"),
    (lambda s: Operator(Eq(s.m, s.v)), r"scalar and a vector"),
    (lambda s: s.m[1:-1], r"'m'.*sliced.*\.data"),
    (lambda s: max(s.u, 0), r"cannot decide.*Max"),
    (lambda s: float(s.c), r"\.data"),
    (lambda s: s.heat.apply(time_M=1.5, dt=0.1), r"time_M must be a whole number"),
    (lambda s: s.heat.apply(time_M=1, dt=0.1, c=s.m), r"'c' must be a real number"),
    (lambda s: s.heat.apply(time_M=1, dt=0.1, u=frozen(s.u.shape)), r"'u'.*writable"),
]
OTHERS = [
    (lambda s: unstable(s)(time_M=99, dt=9), r'"u".*steps 0 to 99.*smaller dt', FloatingPointError),
    (lambda s: saved(s).apply(time_M=9), r'"history".*levels 0 to 3.*save', IndexError),
    (lambda s: s.u[0, 0], r'"u" has 3 axes', IndexError),
    (lambda s: s.v[2], r"2 is not an index", IndexError),
    (lambda s: s.u.dz, r"\bz\b", AttributeError),
    (lambda s: Function("f", Grid((10**5,) * 3)).data, r'"f"', MemoryError),
]


@pytest.mark.parametrize(
    ("mistake", "pattern", "kind"),
    [(*row, ValueError) for row in BAD_VALUES] + [(*row, TypeError) for row in BAD_TYPES] + OTHERS,
)
def test_mistake(s, mistake, pattern, kind):
    message = message_of(mistake, s, kind)
    assert re.search(pattern, message, re.DOTALL), message


def test_a_bad_equation_is_blamed_on_its_own_line(s):
    def write(s): return Eq(s.m.subs(s.grid.dimensions[0], 0.5), 1)  # fmt: skip

    with pytest.raises(outboard.Error, match=f"^test_errors.py:{write.__code__.co_firstlineno}: "):
        equation = write(s)
        Operator([Eq(s.m, 1), equation])


def test_the_check_for_nan_can_be_turned_off(s):
    unstable(s).apply(time_M=99, dt=9, check_finite=False)
    assert not np.isfinite(s.u.data).all()


def test_a_refused_run_changes_nothing(s):
    operator = saved(s)
    other = TimeFunction(name="other", grid=s.grid, save=4)
    with pytest.raises(outboard.Error):
        operator.apply(time_M=9, history=other)
    assert not other.data.any()


def test_every_kind_of_error_in_the_library_has_a_class():
    header = (Path(__file__).parents[2] / "include/outboard/error.hpp").read_text()
    kinds = re.findall(r"^ +(\w+), +///<", header, re.MULTILINE)
    errors = {kind: from_library(number, b"why") for number, kind in enumerate(kinds)}
    assert len(errors) == len(KINDS) and all(str(e).endswith(": why") for e in errors.values())
    assert isinstance(errors["axis"], np.exceptions.AxisError)


def test_errors_cross_between_processes(s):
    with pytest.raises(outboard.Error) as caught:
        s.heat.apply()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert type(copy) is caught.type and str(copy) == str(caught.value)


def test_a_formula_too_deep_is_refused(s):
    formula = s.m
    with pytest.raises(outboard.Error, match="deep|nest"):
        for _ in range(100_000):
            formula = pde.sin(formula)


def test_a_missing_c_compiler_is_named(python, tmp_path):
    program = """
        import outboard
        from outboard.pde import *
        try:
            Operator(Eq(Function(name="f", grid=Grid(shape=4)), 1)).apply()
        except outboard.Error as error:
            print(isinstance(error, OSError), error)
    """
    output = python(program, CC="no-such-compiler", OUTBOARD_CACHE_DIR=str(tmp_path))
    assert output.startswith("True program.py:5: ") and "no-such-compiler" in output
