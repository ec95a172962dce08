"""The bytes on a connection.

    frame   payload length (4 bytes), serial (8 bytes), payload

A frame of serial 0 belongs to the hosts: each side's first is a `Hello`, an empty one shows that
its sender is alive, and a `Goodbye` says why the connection ends. Any other frame holds a message,
and its serial says which of its sender's sends it is, counting from 1 in each life.
"""

import struct

import msgspec

WIRE_VERSION = 1
MAX_FRAME_BYTES = 16 << 20
MAX_HELLO_BYTES = 4096
HEADER = struct.Struct(">IQ")
CONTROL = 0
PING = HEADER.pack(0, CONTROL)

Frame = tuple[int, bytes]
UNDECODABLE = (msgspec.DecodeError, UnicodeError, RecursionError)


class Violation(Exception):
    """The other side sent what it may not. It is told why, and the connection ends."""


class Dismissed(Exception):
    """The other side ended the connection, for this reason."""


class Hello(msgspec.Struct, frozen=True, tag=True):
    """A map and not an array, so that every version can read every other's `version`."""

    version: int
    cluster: str  # a client may leave it empty, to accept any
    name: str
    peer: bool  # or else a client
    life: int = 0  # tells this process from earlier ones of the same name
    application: str = ""  # what a server runs, on which peers must agree


class Goodbye(msgspec.Struct, frozen=True, tag=True):
    reason: str


_CONTROL_DECODER = msgspec.msgpack.Decoder(Hello | Goodbye)


def pack_frame(serial: int, payload: bytes) -> bytes:
    return HEADER.pack(len(payload), serial) + payload


def pack_control(control: Hello | Goodbye) -> bytes:
    return pack_frame(CONTROL, msgspec.msgpack.encode(control))


def read_control(payload: bytes) -> Hello:
    """Raises `Dismissed` for a goodbye."""
    try:
        control: Hello | Goodbye = _CONTROL_DECODER.decode(payload)
    except UNDECODABLE:
        raise Violation("this port speaks the raftlab protocol, and that is no hello") from None
    if isinstance(control, Goodbye):
        raise Dismissed(control.reason)
    return control


class Framer:
    """Cuts a stream of bytes into frames."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes | bytearray) -> None:
        self._buffer += data

    def waiting_bytes(self) -> int:
        return len(self._buffer)

    def pop(self, limit_bytes: int = MAX_FRAME_BYTES) -> Frame | None:
        """The next frame's serial and payload, if all of it is here."""
        buffer = self._buffer
        if len(buffer) < HEADER.size:
            return None
        length, serial = HEADER.unpack_from(buffer)
        if length > limit_bytes:
            raise Violation(f"a frame of {length} bytes is past the limit of {limit_bytes}")
        end = HEADER.size + length
        if len(buffer) < end:
            return None
        payload = bytes(buffer[HEADER.size : end])
        del buffer[:end]
        return serial, payload
