"""Values as the builder's variables, which are numbers, arrays and tokens.

A value becomes a token for its structure, and a variable for each part. Beside them goes a state,
so that a name may be None or unbound on some paths.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from outboard._array.array import Array
from outboard._jit.outside import Fetch, Test
from outboard._jit.records import Record
from outboard._jit.trace import current, refuse
from outboard._jit.values import (
    MISSING,
    NONE,
    PRESENT,
    UNBOUND,
    Closure,
    Deferred,
    Dict,
    Instance,
    List,
    Maybe,
    Mutable,
    Namespace,
    Partial,
    Span,
    Unusable,
)

_DEEPEST = 24
_ABSENT = {NONE: None, UNBOUND: MISSING}

Variables = dict[str, Any]
Parts = tuple[Any, list[Any], Callable[[list[Any]], Any]]


def _own_names(value: Any) -> tuple[str, ...]:
    slots = (name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ()))
    return (*getattr(value, "__dict__", ()), *(name for name in slots if name[:2] != "__"))


def _split_instance(value: Instance) -> Parts:
    kind, names = value.kind, set(value.attributes)
    if value.origin is not None:
        outside = current().outside
        own = _own_names(outside.objects[value.origin])
        outside.test(outside.fetch(Fetch.APPLY, value.origin, _own_names), Test.EQUAL, own)
        names = {*own, *value.changed}
    keys = tuple(sorted(names))

    def build(parts: list[Any]) -> Instance:
        made = Instance(kind)
        made.attributes = dict(zip(keys, parts, strict=True))
        return made

    return (kind, keys), [value.read(key) for key in keys], build


def _split(value: Any) -> Parts | None:
    """What equal structures have in common, the parts, and how to put them together again."""
    kind = type(value)
    if isinstance(value, tuple):
        return (kind, len(value)), list(value), lambda parts: tuple.__new__(kind, parts)
    if isinstance(value, list):
        return (list, len(value)), list(value), List
    if isinstance(value, dict):
        keys = tuple(value)
        return (dict, keys), list(value.values()), lambda p: Dict(zip(keys, p, strict=True))
    if isinstance(value, Instance) and kind is not Namespace:
        return _split_instance(value)
    if isinstance(value, slice):
        return slice, [value.start, value.stop, value.step], lambda parts: slice(*parts)
    if isinstance(value, Span) and not value.item:
        flag = value.independent
        bounds = [value.start, value.stop, value.step]
        return (range, flag), bounds, lambda p: Span(p[0], p[1], p[2], None, flag)
    if isinstance(value, Record):
        model = replace(value, fields={}, origin=None, is_view=True)
        layout = (value.kind, value.dtype, value.ndim)
        return layout, [dict(value.fields)], lambda parts: replace(model, fields=dict(parts[0]))
    if isinstance(value, Partial):
        return Partial, [value.function, value.arguments, value.keywords], lambda p: Partial(*p)
    if isinstance(value, Deferred):
        function, made = value.function, value.kind
        return (function, made), [value.arguments], lambda p: Deferred(function, p[0], made)
    if isinstance(value, Closure) and value.origin is None:
        scope, parent = value.scope, value.parent
        defaults = [value.defaults, value.keyword_defaults]
        return (scope, parent), defaults, lambda parts: Closure(None, scope, parent, *parts)
    return None


def reachable(roots: Iterable[Any]) -> set[int]:
    """The ids of the values, and of all that they hold."""
    seen: set[int] = set()
    pending = list(roots)
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, tuple | list):
            pending += value
        elif isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, Instance | Maybe | Partial | Closure | Mutable):
            pending += [part for name, part in vars(value).items() if name != "trace"]
    return seen


class Packer:
    """Containers travel by value. One that is also known elsewhere is frozen, with its copies.

    An object outside travels as itself instead, unless `copies` is set.
    """

    def __init__(self, copies: bool) -> None:
        self.copies = copies
        self.has_kept = False
        self.shared: set[str] = set()
        self.containers: list[tuple[str, Mutable]] = []

    def pack(self, variables: Variables, name: str, value: Any, depth: int = 0) -> None:
        if depth > _DEEPEST:
            refuse("rebinding a name to objects that refer to each other", "Rebind their arrays.")
        absent = NONE if value is None else UNBOUND if value is MISSING else PRESENT
        variables[f"{name}?"] = value.state if isinstance(value, Maybe) else absent
        for state in value.others if isinstance(value, Maybe) else {absent} - {PRESENT}:
            variables[f"{name}?{state}"] = (0,)
        if isinstance(value, Maybe):
            value = value.value
        if value is None or value is MISSING:
            return
        if isinstance(value, Unusable) and value.is_conflict:
            variables[name] = value.reason
        elif _is_leaf(value):
            variables[name] = value
        else:
            self._pack_structure(variables, name, value, depth)

    def _pack_structure(self, variables: Variables, name: str, value: Any, depth: int) -> None:
        trace = current()
        keeps = not self.copies and isinstance(value, Mutable | Record) and value.origin is not None
        self.has_kept |= keeps
        split = None if keeps else _split(value)
        key, parts, build = split or (_identity(value), [], lambda _: value)
        if key not in trace.tokens:
            trace.tokens[key] = len(trace.builders)
            trace.builders.append((build, len(parts)))
        variables[name] = (trace.tokens[key],)
        if split and isinstance(value, Mutable):
            self.containers.append((name, value))
        for place, part in enumerate(parts):
            self.pack(variables, f"{name}.{place}", part, depth + 1)

    def freeze_shared(self) -> None:
        """To be called once what was packed has left its frame."""
        if not self.containers:
            return
        trace = current()
        elsewhere = reachable([*(f.variables for f in trace.frames), trace.loaded])
        names: dict[int, list[str]] = {}
        for name, container in self.containers:
            names.setdefault(id(container), []).append(name)
        for name, container in self.containers:
            if container.is_frozen or id(container) in elsewhere or len(names[id(container)]) > 1:
                container.is_frozen = True
                self.shared.add(name)
        self.containers.clear()

    def unpack(self, variables: Variables, name: str) -> Any:
        state = variables[f"{name}?"]
        others = frozenset(other for other in _ABSENT if f"{name}?{other}" in variables)
        if isinstance(state, int) and state != PRESENT:
            return _ABSENT[state]
        if name not in variables and len(others) == 1:
            return _ABSENT[min(others)]
        value = self._unpack_present(variables, name)
        if isinstance(state, int) or not others or isinstance(value, Unusable):
            return value
        return Maybe(state, value, others)

    def _unpack_present(self, variables: Variables, name: str) -> Any:
        value = variables.get(name)
        if isinstance(value, str):
            return Unusable(value, is_conflict=True)
        if not isinstance(value, tuple):
            return value
        build, count = current().builders[value[0]]
        parts = [self.unpack(variables, f"{name}.{place}") for place in range(count)]
        for part in parts:
            if isinstance(part, Unusable) and part.is_conflict:
                return part
        made = build(parts)
        if name in self.shared and isinstance(made, Mutable) and made.origin is None:
            made.is_frozen = True
        return made


def _is_leaf(value: Any) -> bool:
    if type(value) is int:
        return -(2**63) <= value < 2**63
    return type(value) in (Array, bool, float, complex) or isinstance(value, np.number | np.bool_)


def _identity(value: Any) -> Any:
    return (type(value), value if isinstance(value, Hashable) else id(value))
