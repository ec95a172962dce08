"""Whose data folder this is. It is settled at the first start, and never changes."""

import msgspec

from raftlab.transport.errors import BadInput
from raftlab.transport.files import Files
from raftlab.transport.storage import Storage
from raftlab.transport.wal import LOG, Damaged

IDENTITY_VERSION = 1
IDENTITY, _STAGING = "identity.json", "identity.new"


class _Versioned(msgspec.Struct, frozen=True):
    version: int


class Identity(_Versioned, frozen=True):
    cluster_id: str
    name: str
    address: str  # as advertised
    machine: str  # the name of its class
    founders: dict[str, str]  # names and addresses; empty for a member that joined later


def read_identity(files: Files) -> Identity | None:
    size, file = files.size(IDENTITY), files.describe(IDENTITY)
    if size is None:
        return None
    data = files.read(IDENTITY, 0, size)
    try:
        version = msgspec.json.decode(data, type=_Versioned).version
        if version != IDENTITY_VERSION:
            raise BadInput(f"{file} has format {version}; this raftlab reads {IDENTITY_VERSION}")
        identity = msgspec.json.decode(data, type=Identity)
    except (msgspec.DecodeError, UnicodeError):
        raise Damaged(file, 0) from None
    if files.size(LOG) is None:  # starting afresh would forget votes and acknowledged writes
        raise Damaged(files.describe(LOG), None)
    return identity


def write_identity(files: Files, storage: Storage, identity: Identity) -> None:
    """The log is created first, so that an identity without a log always means a lost log."""
    if any(storage.recover()):
        raise Damaged(files.describe(IDENTITY), None)
    files.create(_STAGING)
    files.write(_STAGING, 0, msgspec.json.format(msgspec.json.encode(identity)) + b"\n")
    files.sync(_STAGING)
    files.rename(_STAGING, IDENTITY)
    files.sync_folder()
