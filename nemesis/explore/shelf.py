"""Keeps one frozen copy of each distinct value under a small number, and remembers results."""

import pickle
from collections.abc import Callable, Hashable
from io import BytesIO
from types import FunctionType
from typing import Any, Generic, TypeVar

from raftlab.nemesis.explore.keys import CONSTANTS, key_of, recipe

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Memo(dict[K, V]):
    """A hit costs one look-up and no call, which `functools.cache` cannot match."""

    def __init__(self, compute: Callable[[K], V]) -> None:
        self._compute = compute

    def __missing__(self, key: K) -> V:
        self[key] = value = self._compute(key)
        return value


class Shelf(Generic[V]):
    def __init__(self, key: Callable[[V], Hashable] = key_of) -> None:
        self._key = key
        self._numbers: dict[Hashable, int] = {}
        self._frozen: list[bytes] = []
        self._constants: dict[int, object] = {}

    def number(self, value: V) -> int:
        key = self._key(value)
        if key not in self._numbers:
            self._frozen.append(self._freeze(value))
            self._numbers[key] = len(self._frozen) - 1
        return self._numbers[key]

    def thaw(self, number: int) -> V:
        """A fresh copy, which the caller may change."""
        return self._thaw(self._frozen[number])

    def copy(self, value: V) -> V:
        return self._thaw(self._freeze(value))

    def _freeze(self, value: V) -> bytes:
        file = BytesIO()
        _Freezer(file, self._constants).dump(value)
        return file.getvalue()

    def _thaw(self, frozen: bytes) -> V:
        value: V = _Thawer(BytesIO(frozen), self._constants).load()
        return value


class _Freezer(pickle.Pickler):
    """Classes and functions stay where they are, so they need not be importable."""

    def __init__(self, file: BytesIO, constants: dict[int, object]) -> None:
        super().__init__(file, 4)
        self._constants = constants

    def reducer_override(self, value: Any) -> Any:
        if value is _constant:
            return NotImplemented
        if isinstance(value, (*CONSTANTS, FunctionType)):
            self._constants[id(value)] = value
            return _constant, (id(value),)
        return recipe(value)


def _constant(identity: int) -> object:
    """Stands in a frozen value for the look-up that `_Thawer` supplies."""
    raise LookupError(identity)


class _Thawer(pickle.Unpickler):
    def __init__(self, file: BytesIO, constants: dict[int, object]) -> None:
        super().__init__(file)
        self._constants = constants

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _constant.__name__):
            return self._constants.__getitem__
        return super().find_class(module, name)
