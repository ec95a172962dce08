"""A server's two journals for one life, and the storage and the seam that fill them."""

from pathlib import Path

from raftlab.node.contract import Observation
from raftlab.transport.tcp.journal import (
    Batch,
    Clock,
    JournalFile,
    Journalist,
    Raised,
    Sink,
    Wrote,
)
from raftlab.transport.tcp.journal_disk import JournalledFiles, JournalledStorage
from raftlab.transport.world import System


def journal_paths(data: Path, life: int) -> tuple[Path, Path]:
    """Of inputs, and of the disk. They lie beside the data folder, so disk faults spare them."""
    return data.with_name(f"{data.name}.{life}.inputs"), data.with_name(f"{data.name}.{life}.disk")


class ServerJournals:
    def __init__(
        self, system: System, data: Path, clock: Clock, life: int, seed: int, listener: Sink
    ) -> None:
        """`listener` is told of each batch once it is in the journal."""
        self._inputs, changes = map(JournalFile, journal_paths(data, life))
        self._clock, self._listener = clock, listener
        files = JournalledFiles(data, changes)
        self.storage = JournalledStorage(system.storage, files, system.codec, clock)
        self.journalist = Journalist(clock, life, seed, self._add, self.storage.finished_group)

    def _add(self, batch: Batch, observed: list[list[Observation]]) -> None:
        self._inputs.add(batch)
        if Wrote in map(type, batch.inputs):
            self.storage.release()
        self._listener(batch, observed)

    def note_error(self, error: BaseException) -> None:
        self._inputs.add(Raised.of(error, self._clock.true_us()))
