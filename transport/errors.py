"""The error that stands for a user's mistake, in every layer above the nodes."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class BadInput(Exception):
    """An option, a name or a file is wrong. The message is one line that names the cause."""


def choose(what: str, name: str, choices: Mapping[str, T]) -> T:
    """Look a name up, or refuse it and list the valid ones."""
    if name not in choices:
        raise BadInput(f"unknown {what} {name!r}; choose from: {', '.join(choices) or '(none)'}")
    return choices[name]
