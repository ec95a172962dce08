"""Values compare as JSON values do: 42 equals 42.0, while true, 1 and "1" all differ."""

import enum
from collections.abc import Hashable
from typing import Any

import msgspec

MAX_NESTING = 100
TOO_DEEP = f"values are nested more than {MAX_NESTING} deep"
SCALARS = frozenset({int, str, type(None)})
_SHOWN_CHARACTERS = 60


class Unordered(list[Any]):
    """An EDN set. It is a list because a Python set would take true for 1."""


class _Tag(enum.Enum):
    TRUE = "true"
    FALSE = "false"
    NAN = "NaN"
    MAP = "map"


def freeze(value: Any, depth: int = 0) -> Hashable:
    """A hashable stand-in that equals another exactly when the two values are equal."""
    if type(value) in SCALARS:
        return value  # type: ignore[no-any-return]
    if isinstance(value, bool):
        return _Tag.TRUE if value else _Tag.FALSE
    if depth >= MAX_NESTING:
        raise ValueError(TOO_DEEP)
    if isinstance(value, Unordered | set | frozenset):
        return frozenset([freeze(item, depth + 1) for item in value])
    if isinstance(value, list | tuple):
        return tuple([freeze(item, depth + 1) for item in value])
    if isinstance(value, dict):
        pairs = [(freeze(key, depth + 1), freeze(item, depth + 1)) for key, item in value.items()]
        return _Tag.MAP, frozenset(pairs)
    if not isinstance(value, Hashable):
        raise ValueError(f"a {type(value).__name__} cannot be compared, as it is not hashable")
    return _Tag.NAN if value != value else value


def is_pair(value: object) -> bool:
    return type(value) in (list, tuple) and len(value) == 2  # type: ignore[arg-type]


def show(value: Any) -> str:
    """A value as short JSON, for messages. Long ones keep both ends, where they tend to differ."""
    text = _spell(value, 0)
    if len(text) <= _SHOWN_CHARACTERS:
        return text
    return f"{text[: _SHOWN_CHARACTERS // 3]}...{text[-_SHOWN_CHARACTERS * 2 // 3 :]}"


def _spell(value: Any, depth: int) -> str:
    if depth >= MAX_NESTING:
        return "..."
    if isinstance(value, dict):
        pairs = (f"{_spell(k, depth + 1)}: {_spell(v, depth + 1)}" for k, v in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple | set | frozenset):
        items = [_spell(item, depth + 1) for item in value]
        return "[" + ", ".join(sorted(items) if isinstance(value, set | frozenset) else items) + "]"
    if isinstance(value, str):
        return msgspec.json.encode(value.encode(errors="replace").decode()).decode()
    if value is None or isinstance(value, bool):
        return msgspec.json.encode(value).decode()
    return str(value.value if isinstance(value, _Tag) else value)
