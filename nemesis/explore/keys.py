"""Turns any state into bytes that are equal only if the states are.

A key spells the whole value out, and is no hash. It follows the same recipe as a copy does, so
whatever a copy would hold is in the key, and no field can be forgotten.
"""

import marshal
from collections.abc import Iterable
from enum import Enum
from types import FunctionType, MethodType, ModuleType
from typing import Any

import msgspec

from raftlab.nemesis.workloads import Workload
from raftlab.node.contract import Node
from raftlab.transport.codec import Codec
from raftlab.transport.errors import BadInput

# These never change during a search, so copies share them, and keys name them by identity.
CONSTANTS = (type, Enum, ModuleType, Codec, Workload)

_ATOMS = frozenset((type(None), bool, int, float, str, bytes))
_MARSHAL_VERSION = 2  # the last whose output does not depend on reference counts
_LIST, _DICT, _SET, _FROZEN_SET, _STRUCT, _OBJECT, _FUNCTION, _CONSTANT, _AGAIN = range(9)


class Unkeyable(BadInput):
    def __init__(self, what: str) -> None:
        self.what, self.place = what, ""

    def __str__(self) -> str:
        return (
            f"a search cannot compare or copy {self.place or 'a state'}, which holds {self.what}; "
            "keep only plain data, objects made of it, and bound methods"
        )


def key_of(value: object, ordered_dicts: bool = True) -> bytes:
    """The order of a dict's items counts, since code can see it, unless that is switched off."""
    try:
        return marshal.dumps(_Speller(ordered_dicts).spell(value), _MARSHAL_VERSION)
    except RecursionError:
        raise Unkeyable("values that are nested too deeply") from None


def recipe(value: Any) -> str | tuple[Any, ...]:
    """How to make the value again, in the form of `__reduce__`."""
    if isinstance(value, Node):
        names = sorted(vars(value).keys() - value.HOST_FIELDS)
        return _blank, (type(value),), {name: vars(value)[name] for name in names}
    if type(value) is MethodType:  # looking it up by name again could find an override
        return MethodType, (value.__func__, value.__self__)
    try:
        return value.__reduce_ex__(4)  # type: ignore[no-any-return]
    except TypeError:
        raise Unkeyable(f"a {type(value).__name__}") from None


def _blank(kind: type) -> object:
    return object.__new__(kind)


class _Speller:
    def __init__(self, ordered_dicts: bool) -> None:
        self._ordered_dicts = ordered_dicts
        # Two names for one list are not the same as two equal lists. The value is kept here so
        # that no other takes its id.
        self._met: dict[int, tuple[int, object]] = {}

    def spell(self, value: Any) -> Any:
        kind = type(value)
        if kind in _ATOMS:
            return value
        if kind is tuple:
            return tuple(self._each(value))
        if isinstance(value, msgspec.Struct) and value.__struct_config__.frozen:
            return [_STRUCT, id(kind), *self._each(msgspec.structs.astuple(value))]
        if kind is frozenset:
            return [_FROZEN_SET, *self._each(_in_order(value))]
        if isinstance(value, CONSTANTS):
            return [_CONSTANT, id(value)]
        if kind is FunctionType:
            return _spell_function(value)
        if kind is MethodType:
            return [_FUNCTION, id(value.__func__), self.spell(value.__self__)]
        return self._mutable(value)

    def _each(self, values: Iterable[Any]) -> list[Any]:
        spell = self.spell
        return [value if type(value) in _ATOMS else spell(value) for value in values]

    def _mutable(self, value: Any) -> list[Any]:
        kind, met = type(value), self._met
        if id(value) in met:
            return [_AGAIN, met[id(value)][0]]
        met[id(value)] = (len(met), value)
        if kind is list:
            return [_LIST, *self._each(value)]
        if kind is set:
            return [_SET, *self._each(_in_order(value))]
        if kind is dict:
            names = value if self._ordered_dicts else _in_order(value)
            return [_DICT, self._each(names), self._each(map(value.__getitem__, names))]
        return self._object(value)

    def _object(self, value: Any) -> list[Any]:
        parts = recipe(value)
        if isinstance(parts, str):  # the name of a global, such as a built-in function
            return [_CONSTANT, id(value)]
        make, arguments, fields, items, pairs = (*parts, None, None, None)[:5]
        maker = id(make) if type(make) is FunctionType else self.spell(make)
        contents = (arguments, tuple(items or ()), tuple(pairs or ()))
        return [_OBJECT, maker, self._fields(value, fields), *self._each(contents)]

    def _fields(self, owner: object, fields: Any) -> Any:
        if type(fields) is not dict:
            return (self.spell(fields),)
        spelled: list[Any] = []
        for name, field in fields.items():
            try:
                spelled += (name, field if type(field) in _ATOMS else self.spell(field))
            except Unkeyable as error:
                error.place = f"{type(owner).__name__}.{name}"
                raise
        return spelled


def _spell_function(function: FunctionType) -> list[Any]:
    """A copy shares it, so it must hold on to nothing that can change."""
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    if function.__closure__ or not _ATOMS.issuperset(map(type, defaults)):
        raise Unkeyable(f"the closure {function.__qualname__}")
    return [_FUNCTION, id(function.__code__), defaults]


def _in_order(values: Any) -> list[Any]:
    """Any order will do, if it is the same for equal collections."""
    if len(values) < 2:
        return list(values)
    if set(map(type, values)) in ({str}, {int}):
        return sorted(values)
    return sorted(values, key=key_of)
