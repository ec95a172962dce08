"""Slicing for states made of cells that updates overwrite one by one."""

from collections.abc import Callable, Collection, Hashable, Iterable

from raftlab.checker.machine import Machine


def with_recent_writers(
    machine: Machine,
    suspects: Collection[int],
    cells: Collection[Hashable],
    written_by: Callable[[int], Iterable[Hashable]],
) -> list[int]:
    """The suspects, and every update to these cells that a suspect could still see."""
    calls, returns = machine.calls, machine.returns
    start, end = calls[min(suspects)], max(returns[index] for index in suspects)
    writes = [
        (index, cell)
        for index, call in enumerate(calls)
        if call < end
        for cell in written_by(index)
        if cell in cells
    ]
    # What returned before a cell's floor was overwritten before any suspect began.
    floors = {cell: calls[index] for index, cell in writes if returns[index] < start}
    recent = {index for index, cell in writes if returns[index] > floors.get(cell, -1)}
    return sorted(recent.union(suspects))
