"""What can be looped over."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from outboard._array import core
from outboard._array.array import Array
from outboard._errors import BadType, BadValue, error
from outboard._jit.faults import present, require
from outboard._jit.records import Record
from outboard._jit.trace import refuse
from outboard._jit.values import Flat, Instance, Iterator, Span, is_static, type_of

MOST_UNROLLED = 256


def integer(value: Any) -> Any:
    """As `operator.index`."""
    value = present(value)
    if isinstance(value, Array):
        if value.ndim == 0 and (value.dtype.kind in "iu" or type_of(value) is bool):
            return core.to_int(value)
    elif hasattr(value, "__index__"):
        return value.__index__()
    raise error(BadType, f"{type_of(value).__name__} cannot be used as an integer.")


def make_range(*bounds: Any, independent: bool = False) -> Span:
    if not 1 <= len(bounds) <= 3:
        raise error(BadType, f"range takes one to three arguments, not {len(bounds)}.")
    numbers = [integer(bound) for bound in bounds]
    start, stop, step = (*numbers, 1)[:3] if len(numbers) > 1 else (0, numbers[0], 1)
    if len(numbers) == 3:
        require(step != 0, error(BadValue, "the step of a range must not be zero."))
    return Span(start, stop, step, independent=independent)


def length(value: Any) -> Any:
    if isinstance(value, Array | Record):
        if value.ndim == 0:
            raise error(BadType, "a number, or an array with no axes, has no length.")
        return value.shape[0]
    return value.count() if isinstance(value, Span) else len(value)


def iterable(value: Any) -> Span | Sequence[Any]:
    """A span if the compiled program can do the looping, and otherwise the items."""
    value = present(value)
    if isinstance(value, Span | tuple | list | str):
        return value
    if isinstance(value, Flat):
        array, indices = value.array, places(value.array.shape)
        return Span(0, array.size, item=lambda place: array[indices.at(place)])
    if isinstance(value, Record) and value.ndim == 0:
        return [value[name] for name in value.fields]
    if isinstance(value, Array | Record):
        return Span(0, length(value), item=value.__getitem__)
    if isinstance(value, dict | frozenset):
        return list(value)
    if isinstance(value, Instance) or is_static(value) and hasattr(value, "__iter__"):
        refuse(f"looping over {value!r}", "Use a range, an array, a tuple or a list.")
    raise error(BadType, f"{type_of(value).__name__} cannot be looped over.")


def items_of(value: Any) -> Sequence[Any]:
    """All the items, whose number must be known now."""
    source = iterable(value)
    if not isinstance(source, Span):
        return source
    count = core.to_array(source.count())._known("the length of a list or a tuple")
    if count > MOST_UNROLLED:
        refuse(
            f"a list or a tuple of {count} items, which is more than {MOST_UNROLLED},",
            "Fill an array in a 'for' loop.",
        )
    return [source.at(place) for place in range(count)]


def _getter(source: Span | Sequence[Any]) -> Callable[[Any], Any]:
    return source.at if isinstance(source, Span) else source.__getitem__


def places(*shape: Any) -> Span:
    """As `np.ndindex`."""
    sizes = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape

    def place(flat: Any) -> tuple[Any, ...]:
        indices = []
        for size in reversed(sizes):
            indices.append(flat % size)
            flat = flat // size
        return tuple(reversed(indices))

    return Span(0, math.prod(map(integer, sizes)), item=place)


def enumerated(value: Any, start: Any = 0) -> Span | Iterator:
    source, first = iterable(value), integer(start)
    if isinstance(source, Span):
        return Span(0, source.count(), item=lambda place: (first + place, source.at(place)))
    return Iterator((first + place, item) for place, item in enumerate(source))


def zipped(*values: Any, strict: Any = False) -> Span | Iterator:
    sources = [iterable(value) for value in values]
    counts = [length(source) for source in sources]
    for other in counts[1:] if strict else ():
        require(other == counts[0], error(BadValue, "zip: the arguments differ in length."))
    count = core.least(*counts) if counts else 0
    span = Span(0, count, item=lambda place: tuple(_getter(each)(place) for each in sources))
    if sources and all(isinstance(source, Span) for source in sources):
        return span
    return Iterator(span.at(place) for place in range(count))


def backwards(value: Any) -> Span | Iterator:
    source = iterable(value)
    if not isinstance(source, Span):
        return Iterator(reversed(source))
    last = source.start + (source.count() - 1) * source.step
    return Span(last, source.start - source.step, -source.step, source.item or (lambda i: i))
