"""`HOST:PORT`, as users write it and as routes hold it."""

from raftlab.transport.errors import BadInput

LOOPBACK = "127.0.0.1"


def split_address(address: str) -> tuple[str, int]:
    """An IPv6 host stands in brackets, as in `[::1]:7001`."""
    host, _, port = address.rpartition(":")
    host = host.removeprefix("[").removesuffix("]")
    if not (host and port.isdecimal() and len(port) <= 5 and 0 < int(port) < 1 << 16):
        raise BadInput(f"{address!r} is not an address; write HOST:PORT, such as 127.0.0.1:7001")
    return host, int(port)
