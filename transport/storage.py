"""Carries out a node's disk requests on the write-ahead log, with one sync for a whole group."""

from collections.abc import Sequence
from typing import ClassVar

from raftlab.node.contract import AppendRecords, DiskRequest, Message, ReadPart, StagePart
from raftlab.transport.codec import Codec, encode
from raftlab.transport.files import Files
from raftlab.transport.wal import WriteAheadLog


class Storage:
    log_type: ClassVar[type[WriteAheadLog]] = WriteAheadLog

    def __init__(self, files: Files, codec: Codec) -> None:
        self.log = self.log_type(files)
        self.codec = codec

    def recover(self) -> tuple[list[Message], list[bytes]]:
        """The arguments of `Node.on_start`. Raises `Damaged` if synced data is lost."""
        groups, parts = self.log.recover()
        return [record for group in groups for record in self.codec.decode_all(group)], parts

    def run(self, requests: Sequence[DiskRequest]) -> list[bytes | None]:
        """The argument of `Node.confirm`. After an `OSError` or `Damaged`, do not call it again."""
        results: list[bytes | None] = []
        appended: list[bytes] = []
        for request in requests:
            result = None
            if isinstance(request, AppendRecords):
                appended.append(self._pack(request.records))
            elif isinstance(request, StagePart):
                self.log.stage(request.number, request.data)
            elif isinstance(request, ReadPart):
                result = self.log.read_part(request.number)
            else:
                appended.clear()  # the new log supersedes them
                self.log.replace(request.parts, [self._pack(request.records)])
            results.append(result)
        if appended:
            self.log.append(appended)
            self.log.sync()
        return results

    def mark(self) -> None:
        """For a clean stop: afterwards, damage to any record is noticed, and so is its loss."""
        self.log.seal()
        self.run([AppendRecords(())])

    def _pack(self, records: Sequence[Message]) -> bytes:
        return encode(records) if records else b""
