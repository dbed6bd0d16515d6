"""Fields as NumPy sees them, and NumPy's values as arguments."""

import gc

import numpy as np
import pytest

import outboard
from outboard import pde
from outboard.pde import Eq, Function, Grid, Operator, SparseTimeFunction, TimeFunction


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_data_is_a_view_that_stays_valid(dtype):
    f = Function(name="f", grid=Grid(shape=(5, 7), dtype=dtype), space_order=2)
    view = f.data
    assert type(view) is np.ndarray and view.dtype == dtype and view.shape == (5, 7)
    view[:] = np.arange(35).reshape(5, 7)
    # It reaches far past the halo that the field was made with.
    x, y = f.dimensions
    g = Function(name="g", grid=f.grid)
    Operator([Eq(g, f[x, y + 5] + 1), Eq(f, g)]).apply()
    expected = np.pad(np.arange(35).reshape(5, 7)[:, 5:], [(0, 0), (0, 5)]) + 1
    assert np.shares_memory(view, f.data) and np.array_equal(view, expected)


def test_a_view_outlives_its_field():
    view = Function(name="f", grid=Grid(shape=(300, 300))).data[10:]
    view[:] = 7
    gc.collect()
    Function(name="g", grid=Grid(shape=(300, 300))).data[:] = 9
    assert (view == 7).all()


def test_data_can_be_assigned_and_gathered():
    f = Function(name="f", grid=Grid(shape=(2, 3)), initializer=[1, 2, 3])
    f.data += 1
    gathered = f.data_gather()
    f.data = 0
    assert gathered.tolist() == [[2, 3, 4]] * 2 and not f.data.any()


def test_numpy_values_stand_for_numbers_and_lists():
    def shot(whole, real, sequence):
        grid = Grid(shape=sequence([9, 11]), extent=sequence([8.0, 5.0]), origin=sequence([1, 2]))
        u = TimeFunction(name="u", grid=grid, time_order=whole(2), space_order=whole(4))
        src = SparseTimeFunction(
            name="src", grid=grid, npoint=whole(1), nt=whole(6), coordinates=sequence([[3.5, 4]])
        )
        src.data[:] = 1
        c, (x, _) = pde.Constant(name="c", value=real(0.5)), grid.dimensions
        force = real(2) * u.laplace / whole(2) - c * u.subs(x, x + whole(1)) ** whole(2)
        force += u.dy(fd_order=whole(2), weights=sequence([0.25, 0, -0.25]))
        update = [Eq(u.forward, pde.solve(u.dt2 - force, u.forward))]
        Operator(update + src.inject(u.forward, real(1.5) * src)).apply(
            time_m=whole(1), time_M=whole(4), dt=real(0.125), c=real(0.25)
        )
        return u.data

    expected = shot(int, float, list)
    assert expected.any()
    assert np.array_equal(shot(np.int64, np.float32, np.array), expected)
    assert np.array_equal(shot(np.array, np.array, tuple), expected)
    assert np.array_equal(shot(np.uint8, np.float16, np.asfortranarray), expected)


def test_a_source_on_the_last_node_lands_there():
    grid = Grid(shape=(7, 10), extent=(0.7, 0.3), origin=(0.1, -0.2))
    f = Function(name="f", grid=grid)
    src = pde.SparseFunction(name="src", grid=grid, coordinates=[[0.1 + 0.7, -0.2 + 0.3]])
    Operator(src.inject(f, 1 / (1 + 0 * f))).apply()
    assert f.data[-1, -1] == pytest.approx(1, abs=1e-5) and f.data.sum() == pytest.approx(1)


def test_there_may_be_no_points():
    grid = Grid(shape=(4, 4))
    u, rec = TimeFunction("u", grid), SparseTimeFunction("rec", grid, npoint=0, nt=3)
    Operator([Eq(u.forward, u + 1), rec.interpolate(u)]).apply(time_M=2)
    assert rec.data.shape == (3, 0) and rec.coordinates.data.shape == (0, 2)
    assert (u.data[1] == 3).all()


@pytest.mark.parametrize(
    "name",
    ["", "int", "a b", '*/ "\\', "{}%s\n", "ρ", "a\0b", "\ud800", "x", "n" * 5000],
    ids=ascii,
)
def test_any_string_is_a_name(name):
    grid = Grid(shape=3)
    f, g, h = (Function(name=n, grid=grid, initializer=k) for k, n in enumerate([name, "g", "h"]))
    operator = Operator(Eq(g, f + 1))
    operator.apply(**{name: h})
    assert f.name == name and (g.data == 3).all() and "g" in str(operator)
    with pytest.raises(outboard.Error, match="NaN"):
        Operator(Eq(f, 1 / f)).apply()


def test_options_win_over_names_and_replace_always_works():
    grid = Grid(shape=3)
    u = TimeFunction(name="u", grid=grid)
    dt, time_M = pde.Constant(name="dt", value=3), Function(name="time_M", grid=grid)
    operator = Operator(Eq(u.forward, dt * grid.time_dim.spacing + time_M))
    operator.apply(time_M=0, dt=2)
    assert (u.data[1] == 6).all()
    operator.apply(time_M=0, dt=2, replace={dt: 5, time_M: Function("f", grid, initializer=1)})
    assert (u.data[1] == 11).all()


def test_a_shared_name_needs_replace():
    grid = Grid(shape=3)
    a, b, c = (Function(name="f", grid=grid, initializer=k) for k in (1, 2, 5))
    operator = Operator(Eq(a, b))
    with pytest.raises(outboard.Error, match="replace="):
        operator.apply(f=c)
    operator.apply(replace={b: c})
    assert (a.data == 5).all()


def test_arrays_replace_fields():
    grid = Grid(shape=(2, 3))
    f, g = Function(name="f", grid=grid), Function(name="g", grid=grid)
    result = np.ones((2, 3), np.float32)
    Operator(pde.Inc(f, g)).apply(f=result, g=np.arange(6).reshape(3, 2).T)
    assert result.tolist() == [[1, 3, 5], [2, 4, 6]] and not f.data.any()


def test_a_vector_is_replaced_whole():
    grid = Grid(shape=(3, 3))
    v, w, z = (pde.VectorFunction(name=name, grid=grid) for name in "vwz")
    operator = Operator(pde.Inc(v, [1, 2]))
    operator.apply(v=w)
    operator.apply(replace={v: z})
    assert [part.data.max() for part in (*v, *w, *z)] == [0, 0, 1, 2, 1, 2]


def test_a_periodic_wave_returns_to_where_it_began():
    grid = Grid(shape=64, extent=1, periodic=True, dtype=np.float64)
    u = TimeFunction(name="u", grid=grid, time_order=2, space_order=2)
    start = np.exp(np.sin(2 * np.pi * np.arange(64) / 64))
    u.data[0], u.data[1] = np.roll(start, -1), start
    operator = Operator(Eq(u.forward, pde.solve(u.dt2 - u.laplace, u.forward)))
    # At the limit of stability this scheme is exact.
    assert operator.stable_dt() == pytest.approx(1 / 64, rel=1e-3)
    operator.apply(time_M=64, dt=1 / 64)
    np.testing.assert_allclose(u.data[65 % 3], start, atol=1e-12)
