"""What an export must know of a call, beyond the program that it was traced to."""

import enum
import inspect
import itertools
import operator
import os
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from outboard._jit.outside import Fetch, Outside, Test
from outboard._jit.records import assemble
from outboard._jit.results import CALL, CONSTANT, OBJECT, TUPLE, VALUE, Recipe
from outboard._jit.trace import Trace

Source = tuple[str, int, int]
"""A path; its place among all that the caller passes, or -1; the axes of its array of records."""
Return = tuple[str, int | None, Any]
"""A path, and the place of a value that the compiled code gives, or else a constant or
the path of an argument."""

_LAST = 2**31


class Provenance(NamedTuple):
    """See `program::Signature`."""

    sources: list[Source]
    constants: list[str]
    returns: list[list[Return]]
    callbacks: list[str]
    failures: list[str]
    objections: list[str]


def _position(owner: Any, key: Any) -> int:
    """Of a part, in the order in which its owner declares them."""
    if isinstance(owner, tuple | list):
        return int(key)
    if isinstance(owner, np.ndarray):
        keys = list(owner.dtype.names or ())
    elif isinstance(owner, dict):
        keys = list(owner)
    else:
        keys = [*getattr(type(owner), "__slots__", ()), *getattr(owner, "__dict__", ())]
    return keys.index(key) if key in keys else _LAST


def _sources(
    outside: Outside, function: Any, count: int, objections: list[str]
) -> tuple[list[Source], list[str]]:
    """Also lists what was passed among the `count` arguments, but is no value of the run."""
    try:
        declared = list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        declared = []
    paths = {place: outside.paths[place] for place in range(count)}
    orders = {
        place: [declared.index(name) if name in declared else _LAST, place]
        for place, name in paths.items()
    }
    record_axes: dict[int, int] = {}
    for place, step in enumerate(outside.steps, count):
        owner = outside.objects[step.source]
        is_part = step.fetch in (Fetch.ITEM, Fetch.ATTRIBUTE) and not str(step.key).startswith("__")
        if isinstance(owner, np.ndarray) and step.fetch == Fetch.ITEM:
            record_axes[place] = record_axes.get(step.source, owner.ndim)
        if step.source not in orders or not (is_part or step.fetch == Fetch.APPLY):
            continue
        orders[place], paths[place] = orders[step.source], paths[step.source]
        if is_part:
            has_names = isinstance(owner, tuple) and hasattr(owner, "_fields")
            paths[place] += f".{owner._fields[step.key] if has_names else step.key}"
            orders[place] = [*orders[place], _position(owner, step.key), place]
    ranks = {place: rank for rank, place in enumerate(sorted(orders, key=orders.__getitem__))}
    sources = [
        (_encodable(paths.get(place, name)), ranks.get(place, -1), record_axes.get(place, 0))
        for place, name in zip(outside.passed_places, outside.passed_names, strict=True)
    ]
    constants = [
        _encodable(f"{paths[place]} = {outside.objects[place]!r}")
        for place in ranks
        if place not in outside.passed_places
        and isinstance(outside.objects[place], bool | str | enum.Enum | None)
    ]
    # An object that is reached in two ways is read only in the first.
    for place, step in enumerate(outside.steps, count):
        both = step.source if step.fetch == Fetch.AGAIN else place, step.number
        if step.test != Test.SAME or isinstance(outside.objects[step.number], FunctionType):
            continue
        text = " is ".join(paths.get(each, outside.paths[each]) for each in both)
        if all(each in paths for each in both):
            constants.append(_encodable(text))
        elif any(each in paths for each in both):
            objections.append(f"in the example {text}, and only one of those is an argument")
    return sources, constants


def _host_names(trace: Trace) -> list[str]:
    """Calls with the same name are of the same function."""
    namesakes: dict[str, dict[int, int]] = {}
    names = []
    for function, _ in trace.hosts:
        name = _encodable(str(getattr(function, "__name__", "host")))
        numbers = namesakes.setdefault(name, {})
        number = numbers.setdefault(id(function), len(numbers) + 1)
        names.append(name if number == 1 else f"{name} {number}")
    return names


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _leaves(path: str, recipe: Recipe) -> Iterator[tuple[str, Recipe]]:
    kind, head, *parts = recipe
    if kind == TUPLE:
        for place, part in enumerate(parts):
            yield from _leaves(f"{path}.{place}", part)
    elif kind == CALL and head is dict:
        for _, _, key, part in parts[0][2:]:
            yield from _leaves(f"{path}.{key[1]}", part)
    elif kind == CALL and head is assemble:
        for name, part in zip(parts[1][1].names, parts[3:], strict=True):
            yield from _leaves(f"{path}.{name}", part)
    elif kind == CALL:
        for part in parts[:1] if isinstance(head, operator.itemgetter) else parts:
            yield from _leaves(path, part)
    else:
        yield path, recipe


def _returns(trace: Trace, sources: list[Source], objections: list[str]) -> list[list[Return]]:
    """What is the same at every `return` is no result, unless it is a number."""
    sites = [list(_leaves("result", recipe)) for recipe in trace.results]
    numbers = {
        place: path
        for place, (path, _, _) in zip(trace.outside.passed_places, sources, strict=True)
        if isinstance(trace.outside.objects[place], int | float | complex | np.generic)
    }
    returns: list[list[Return]] = []
    for leaves in sites:
        returns.append([])
        others = []
        for path, (kind, value) in leaves:
            if kind == VALUE:
                returns[-1].append((_encodable(path), value, None))
            elif kind == CONSTANT and _is_number(value):
                plain = float(value) if isinstance(value, np.floating) else np.array(value).item()
                returns[-1].append((_encodable(path), None, plain))
            elif kind == OBJECT and value in numbers:
                returns[-1].append((_encodable(path), None, numbers[value]))
            elif isinstance(value, complex | np.generic | np.ndarray):
                objections.append(f"it returns the constant {value!r}")
            else:
                others.append((path, kind, repr(value)))
        if leaves is sites[0]:
            usual = others
        elif others != usual:
            objections.append("its returns differ in more than their numbers and arrays")
    return returns


def _is_number(value: Any) -> bool:
    if isinstance(value, int | np.integer):
        return -(2**63) <= int(value) < 2**63
    return isinstance(value, float | np.floating | np.bool_)


def _failure(make: Callable[[Iterator[int]], BaseException]) -> str:
    """The exception's type, and its text up to the first value of the run."""
    try:
        made = [make(itertools.repeat(filler)) for filler in (0, 1)]
        texts = [f"{type(each).__name__}: {each}".removesuffix(": ") for each in made]
    except Exception:
        return "the function raised an exception"
    return texts[0] if texts[0] == texts[1] else os.path.commonprefix(texts) + "..."


def provenance(trace: Trace, function: Any, count: int) -> Provenance:
    """Of a call with `count` arguments, once it has been read."""
    hosts = _host_names(trace)
    objections = [
        f"it gives the host function {name} a constant argument"
        for name, (_, has_constants) in zip(hosts, trace.hosts, strict=True)
        if has_constants
    ]
    objections += [f"it rebinds {path}" for path in trace.rebound]
    sources, constants = _sources(trace.outside, function, count, objections)
    returns = _returns(trace, sources, objections)
    return Provenance(
        sources,
        constants,
        returns,
        hosts,
        [_encodable(_failure(make)) for make in trace.failures],
        [_encodable(text) for text in objections],
    )
