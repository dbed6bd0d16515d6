"""Vectors and tensors of fields."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from outboard._errors import BadValue, error
from outboard._pde import absent
from outboard._pde.arguments import (
    Whole,
    element_type,
    encodable,
    flag,
    listed,
    optional,
    small,
    text,
)
from outboard._pde.dimensions import Dimension
from outboard._pde.functions import (
    Buffer,
    Function,
    TimeFunction,
    check_others,
    grid_of,
    levels_and_ring,
    order_in_space,
    staggering,
    time_axes,
    time_handle,
)
from outboard._pde.grid import Grid
from outboard._pde.tensors import Components, Tensor, Vector
from outboard._runtime import core


class Fields(Components):
    """What vector and tensor fields share."""

    _rank: int

    def __init__(
        self,
        name: str,
        grid: Grid,
        *,
        space_order: Whole = 1,
        staggered: Iterable[Any] | None = None,
        symmetric: bool = True,
        diagonal: bool = False,
        dtype: Any = None,
        **others: Any,
    ) -> None:
        places = self._prepare(name, grid, space_order, staggered, others)
        made = core.tensor_function(
            self._rank,
            encodable(name),
            grid._grid,
            self._space_order,
            [staggering(place, grid) for place in places],
            flag(symmetric, "symmetric"),
            flag(diagonal, "diagonal"),
            optional(element_type, dtype, "dtype"),
        )
        self._adopt(*made, Function, [])

    def _prepare(
        self, name: str, grid: Grid, space_order: Whole, staggered: object, others: dict[str, Any]
    ) -> list[Any]:
        """Checks the common arguments, and returns each component's staggering, row by row."""
        kind = type(self).__name__
        if "components" in others:
            absent.refuse(f"`{kind}(components=...)`", "Use `Vector([...])` or `Tensor([[...]])`.")
        check_others(kind, others)
        self._name = text(name, "name")
        self._grid = grid_of(grid, "grid")
        self._space_order = order_in_space(space_order)
        places = listed(staggered)
        if isinstance(staggered, core.Place):
            return places * int(grid.dim**self._rank)
        if self._rank == 2 and len(places) == grid.dim:
            places = [place for row in places for place in listed(row)]
        if staggered is not None and len(places) != grid.dim**self._rank:
            shape = " by ".join([str(grid.dim)] * self._rank)
            raise error(BadValue, f"staggered must have an entry for each of {shape} components.")
        return places

    def _adopt(
        self,
        formula: core.Formula,
        fields: list[core.Function | None],
        kind: type[Function],
        axes: list[Dimension],
    ) -> None:
        def adopted(field: core.Function) -> Function:
            suffix = field.name().rpartition("_")[2]
            component = object.__new__(kind)
            component._adopt(field, f"{self._name}_{suffix}", self._grid, axes)
            return component

        self._formula = formula
        self._fields = tuple(None if field is None else adopted(field) for field in fields)

    @property
    def name(self) -> str:
        """As it was given. Its components are named like "v_x" and "tau_xy"."""
        return self._name

    @property
    def grid(self) -> Grid:
        """As it was given."""
        return self._grid

    @property
    def space_dimensions(self) -> tuple[Dimension, ...]:
        """The grid's dimensions."""
        return self._grid.dimensions

    @property
    def space_order(self) -> int:
        """The order of accuracy of its derivatives in space."""
        return self._space_order


class TimeFields(Fields):
    """What vector and tensor fields with time share."""

    def __init__(
        self,
        name: str,
        grid: Grid,
        *,
        time_order: Whole = 1,
        space_order: Whole = 1,
        save: Whole | Buffer | None = None,
        staggered: Iterable[Any] | None = None,
        symmetric: bool = True,
        diagonal: bool = False,
        time_dim: Dimension | None = None,
        dtype: Any = None,
        **others: Any,
    ) -> None:
        places = self._prepare(name, grid, space_order, staggered, others)
        self._time_order = small(time_order, "time_order")
        made = core.tensor_time_function(
            self._rank,
            encodable(name),
            grid._grid,
            self._time_order,
            self._space_order,
            *levels_and_ring(save),
            [staggering(place, grid) for place in places],
            flag(symmetric, "symmetric"),
            flag(diagonal, "diagonal"),
            time_handle(time_dim),
            optional(element_type, dtype, "dtype"),
        )
        self._adopt(*made, TimeFunction, time_axes(grid, time_dim, save))
        for field in self._fields:
            if isinstance(field, TimeFunction):
                field._adopt_steps(time_order, save)

    @property
    def time_order(self) -> int:
        """The order of accuracy of its derivatives in time."""
        return self._time_order


class VectorFunction(Fields, Vector):
    """A `Function` for each axis of a grid: `v[0]` is the one named "v_x".

    Args:
        staggered: One entry for each component; by default each is staggered along its own axis.
    """

    _rank = 1


class VectorTimeFunction(TimeFields, VectorFunction):
    """A `TimeFunction` for each axis of a grid, staggered as in a `VectorFunction`."""


class TensorFunction(Fields, Tensor):
    """A `Function` for each pair of a grid's axes: `tau[0, 1]` is the one named "tau_xy".

    Args:
        staggered: Rows of entries, one for each component. By default the diagonal is on the
            nodes, and component (i, j) is staggered along axes i and j.
        symmetric: Components (i, j) and (j, i) are one field.
        diagonal: The other components are zero.
    """

    _rank = 2


class TensorTimeFunction(TimeFields, TensorFunction):
    """A `TimeFunction` for each pair of a grid's axes, arranged as in a `TensorFunction`."""
