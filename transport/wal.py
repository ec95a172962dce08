"""The write-ahead log: one checksummed file, with a snapshot's parts and then opaque records.

    header  "raftlog\\n", format version, the sealed length, a checksum
    frame   "\\xf5rec", a checksum, kind, payload length, synced mark, payload

A frame's mark says how far the file had been synced when the frame was written. A bad frame
before some later frame's mark is damage; any other may be a torn write, and is cut off.
The sealed length, set at creation and at a clean stop, is a mark that outlives a truncation.

A new snapshot starts a new file, which takes the old one's name only once it is whole and synced.
"""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from zlib import crc32

from raftlab.transport.errors import BadInput
from raftlab.transport.files import Files

FORMAT_VERSION = 1
LOG, STAGING = "log", "log.new"
SYNC_STAGING_BYTES = 4 << 20  # so that the last sync of a large snapshot is short

_FILE_MAGIC, _FRAME_MAGIC = b"raftlog\n", b"\xf5rec"
_HEADER = struct.Struct(">8sIQ")
_CHECKSUM = struct.Struct(">I")
_HEADER_BYTES = _HEADER.size + _CHECKSUM.size
_FIELDS = struct.Struct(">BIQ")
_FIELDS_AT = len(_FRAME_MAGIC) + _CHECKSUM.size
_PAYLOAD_AT = _FIELDS_AT + _FIELDS.size
_RECORD, _PART = 0, 1


class Damaged(BadInput):
    """Synced data cannot be read back. Going on without it could undo acknowledged writes."""

    def __init__(self, file: str, offset: int | None) -> None:
        problem = "is missing" if offset is None else f"is damaged at byte {offset}"
        super().__init__(
            f"{file} {problem}, so this node will not serve or vote; remove it from the cluster, "
            "and add a member with a new name and an empty data folder"
        )


class Frame(NamedTuple):
    offset: int
    end: int
    kind: int
    mark: int
    payload: bytes


class WriteAheadLog:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.end = self.synced = 0
        self.parts: list[tuple[int, int]] = []  # the offset and end of each
        self.staged: list[tuple[int, int]] = []
        self.staged_unsynced = 0

    def recover(self) -> tuple[list[bytes], list[bytes]]:
        """Open or create the log, and return its records and its snapshot's parts."""
        size = self.files.size(LOG)
        if size is None:
            self.replace(0, ())
            return [], []
        data = self.files.read(LOG, 0, size)
        sealed = self._read_header(data)
        frames = list(_frames(data))
        self.end = frames[-1].end if frames else _HEADER_BYTES
        if self.end < sealed or self._is_damaged(data, self.end):
            raise Damaged(self.files.describe(LOG), self.end)
        self._make_durable(data, max(sealed, frames[-1].mark if frames else 0))
        self.parts = [(frame.offset, frame.end) for frame in frames if frame.kind == _PART]
        records = [frame.payload for frame in frames if frame.kind == _RECORD and frame.payload]
        return records, [frame.payload for frame in frames if frame.kind == _PART]

    def _read_header(self, data: bytes) -> int:
        fields = data[: _HEADER.size]
        if data[_HEADER.size : _HEADER_BYTES] != _CHECKSUM.pack(crc32(fields)) or not fields:
            raise Damaged(self.files.describe(LOG), 0)
        magic, version, sealed = _HEADER.unpack(fields)
        if (magic, version) != (_FILE_MAGIC, FORMAT_VERSION):
            file = self.files.describe(LOG)
            raise BadInput(f"{file} has format {version}; this raftlab reads {FORMAT_VERSION}")
        return int(sealed)

    def _is_damaged(self, data: bytes, bad_offset: int) -> bool:
        return any(frame.mark > bad_offset for frame in frames_beyond(data, bad_offset))

    def _make_durable(self, data: bytes, surely_synced: int) -> None:
        if self.end < len(data):
            self.files.truncate(LOG, self.end)
        # After a failed sync Linux keeps pages that it will never write, so they are written anew.
        self.files.write(LOG, surely_synced, data[surely_synced : self.end])
        self.sync()
        self._sync_folder()
        if self.files.size(STAGING):
            self.files.truncate(STAGING, 0)

    def append(self, records: Sequence[bytes]) -> None:
        """Write records, of which none is safe before `sync`. An empty one is just a mark."""
        data = _pack_records(records, self.end, self.synced)
        self.files.write(LOG, self.end, data)
        self.end += len(data)

    def sync(self) -> None:
        self.files.sync(LOG)
        self.synced = self.end

    def seal(self) -> None:
        """Record in the header how much is synced. A disk writes its one sector whole or not."""
        self.files.write(LOG, 0, _pack_header(self.synced))

    def stage(self, number: int, part: bytes) -> None:
        if number == 0:
            self._start_staging()
        offset = self.staged[-1][1] if self.staged else _HEADER_BYTES
        frame = _pack_frame(_PART, part, offset, 0)
        self.files.write(STAGING, offset, frame)
        self.staged.append((offset, offset + len(frame)))
        self.staged_unsynced += len(frame)
        if self.staged_unsynced > SYNC_STAGING_BYTES:
            self.files.sync(STAGING)
            self.staged_unsynced = 0

    def _start_staging(self) -> None:
        self.files.create(STAGING)
        self.staged, self.staged_unsynced = [], 0

    def replace(self, parts: int, records: Sequence[bytes]) -> None:
        if not parts:
            self._start_staging()
        if parts != len(self.staged):
            raise ValueError(f"a snapshot of {parts} parts, but {len(self.staged)} were staged")
        offset = self.staged[-1][1] if self.staged else _HEADER_BYTES
        data = _pack_records(records, offset, 0)
        self.files.write(STAGING, offset, data)
        self.files.write(STAGING, 0, _pack_header(offset + len(data)))
        self.files.sync(STAGING)
        self.files.rename(STAGING, LOG)
        self._sync_folder()
        self.parts, self.staged = self.staged, []
        self.end = self.synced = offset + len(data)

    def _sync_folder(self) -> None:
        self.files.sync_folder()

    def read_part(self, number: int) -> bytes:
        if number >= len(self.parts):
            return b""
        offset, end = self.parts[number]
        frame = _frame_at(self.files.read(LOG, offset, end - offset), 0, offset)
        if frame is None:
            raise Damaged(self.files.describe(LOG), offset)
        return frame.payload


def last_mark(data: bytes) -> int:
    """Damage to a log before this offset is always noticed."""
    sealed = _HEADER.unpack_from(data)[2] if len(data) >= _HEADER.size else 0
    return max([sealed, *(frame.mark for frame in _frames(data))])


def frames_beyond(data: bytes, offset: int) -> Iterator[Frame]:
    """The whole frames that lie past a bad one."""
    while (offset := data.find(_FRAME_MAGIC, offset + 1)) >= 0:
        if frame := _frame_at(data, offset, offset):
            yield frame


def _frames(data: bytes) -> Iterator[Frame]:
    offset = _HEADER_BYTES
    while frame := _frame_at(data, offset, offset):
        yield frame
        offset = frame.end


def _frame_at(data: bytes, start: int, offset: int) -> Frame | None:
    if len(data) < start + _PAYLOAD_AT or not data.startswith(_FRAME_MAGIC, start):
        return None
    kind, length, mark = _FIELDS.unpack_from(data, start + _FIELDS_AT)
    stop = start + _PAYLOAD_AT + length
    (checksum,) = _CHECKSUM.unpack_from(data, start + len(_FRAME_MAGIC))
    if stop > len(data) or checksum != _checksum(data[start + _FIELDS_AT : stop], offset):
        return None
    return Frame(offset, offset + stop - start, kind, mark, data[start + _PAYLOAD_AT : stop])


def _pack_header(sealed: int) -> bytes:
    fields = _HEADER.pack(_FILE_MAGIC, FORMAT_VERSION, sealed)
    return fields + _CHECKSUM.pack(crc32(fields))


def _pack_records(records: Sequence[bytes], offset: int, mark: int) -> bytes:
    frames = []
    for record in records:
        frames.append(_pack_frame(_RECORD, record, offset, mark))
        offset += len(frames[-1])
    return b"".join(frames)


def _pack_frame(kind: int, payload: bytes, offset: int, mark: int) -> bytes:
    body = _FIELDS.pack(kind, len(payload), mark) + payload
    return _FRAME_MAGIC + _CHECKSUM.pack(_checksum(body, offset)) + body


def _checksum(body: bytes, offset: int) -> int:
    # Seeded by the offset, so that a copy of a log stored as someone's value is no frame.
    return crc32(body, offset & 0xFFFFFFFF)
