"""The bounds of a search: where it starts, and how much may happen from there."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from raftlab.node.contract import Message
from raftlab.transport import blame
from raftlab.transport.errors import BadInput
from raftlab.transport.world import NotEnabled

if TYPE_CHECKING:
    from raftlab.nemesis.explore.prelude import Prelude

# So many in all, or so many for each name: `1` or `{"n1": 1, "n2": 1}`.
Quota = int | Mapping[str, int]


def always(*_: object) -> bool:
    return True


@attrs.frozen(kw_only=True)
class Scenario:
    """Messages may always arrive in any order, or never. All else happens only if stated here.

    Scenario(operations={"c1": ["write"], "c2": [["get", "k0"]]}, timeouts=1, crashes={"n1": 1})
    """

    # Where it starts. What is left as None is taken from the protocol's record.
    nodes: int | None = None
    options: Mapping[str, Any] | None = None
    workload: str | None = None
    prelude: "Callable[[Prelude], object] | None" = None  # scripted steps before the search

    # What may happen. Each client does its operations in order, one at a time. An operation is a
    # command, or else "read" or "write" to have the workload make one up.
    operations: Mapping[str, Sequence[Any]] = attrs.Factory(dict)
    commands: Sequence[tuple[str, Message]] = ()  # an operator may give each to its node, once
    timeouts: Quota = 0  # a name is a node, a timer, or both: "n1", "election", "n1 election"
    crashes: Quota = 0  # each is a power cut and a restart
    duplicates: int = 0
    slow_disks: bool = False  # confirming a write is an action, so a crash can come before it

    # What may not
    may_time_out: Callable[[Any, str], bool] = always
    may_deliver: Callable[[str, str, Message], bool] = always

    properties: Sequence[str] | None = None  # to search for; all that are promised, by default

    def call(self, field: str, *arguments: object) -> Any:
        """Call one of the scenario's functions. A mistake in it is the user's, and no finding."""
        try:
            return getattr(self, field)(*arguments)
        except (BadInput, NotEnabled):
            raise
        except blame.FAILURES as error:
            raise BadInput(f"the scenario's {field} raised {blame.summary(error)}") from error

    def parameters(self) -> dict[str, Any]:
        """As plain data, for the record of a search. A function is given by its name."""
        fields = attrs.asdict(self, recurse=False)
        return {
            name: getattr(value, "__name__", repr(value)) if callable(value) else value
            for name, value in fields.items()
        }


DEFAULT = Scenario(operations={"c1": ["write", "read"]}, timeouts=1, crashes=1)
