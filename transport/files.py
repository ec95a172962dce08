"""The few file operations that storage needs, and the real files behind them."""

import fcntl
import os
import sys
from pathlib import Path
from typing import Protocol

from raftlab.transport.errors import BadInput


class Files(Protocol):
    """One folder. Nothing in it, not even a name, outlives a power cut until it is synced."""

    def describe(self, name: str) -> str: ...
    def size(self, name: str) -> int | None: ...
    def read(self, name: str, offset: int, size: int) -> bytes: ...
    def create(self, name: str) -> None: ...
    def write(self, name: str, offset: int, data: bytes) -> None: ...
    def truncate(self, name: str, size: int) -> None: ...
    def rename(self, name: str, new_name: str) -> None: ...
    def sync(self, name: str) -> None: ...
    def sync_folder(self) -> None: ...


class RealFiles:
    """A folder on disk, locked against other processes until `close` or the end of this one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        _make_durably(self.folder)
        self._folder = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)
        self._open: dict[str, int] = {}
        try:
            fcntl.flock(self._folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise BadInput(f"another node is already running in {self.folder}") from None

    def close(self) -> None:
        for descriptor in (*self._open.values(), self._folder):
            os.close(descriptor)

    def describe(self, name: str) -> str:
        return str(self.folder / name)

    def size(self, name: str) -> int | None:
        try:
            return (self.folder / name).stat().st_size
        except FileNotFoundError:
            return None

    def read(self, name: str, offset: int, size: int) -> bytes:
        with (self.folder / name).open("rb") as file:
            file.seek(offset)
            return file.read(size)

    def create(self, name: str) -> None:
        self._forget(name)
        self._open[name] = os.open(self.folder / name, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)

    def write(self, name: str, offset: int, data: bytes) -> None:
        descriptor, done = self._descriptor(name), 0
        while done < len(data):  # a write may be short, as when the disk fills
            done += os.pwrite(descriptor, data[done:], offset + done)

    def truncate(self, name: str, size: int) -> None:
        os.ftruncate(self._descriptor(name), size)

    def rename(self, name: str, new_name: str) -> None:
        os.replace(self.folder / name, self.folder / new_name)
        self._forget(name)
        self._forget(new_name)

    def sync(self, name: str) -> None:
        _sync(self._descriptor(name))

    def sync_folder(self) -> None:
        os.fsync(self._folder)

    def _descriptor(self, name: str) -> int:
        if name not in self._open:
            self._open[name] = os.open(self.folder / name, os.O_RDWR)
        return self._open[name]

    def _forget(self, name: str) -> None:
        if name in self._open:
            os.close(self._open.pop(name))


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # its fsync stops at the drive's cache
    else:
        os.fdatasync(descriptor)


def _make_durably(folder: Path) -> None:
    if folder.is_dir():
        return
    _make_durably(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)
    parent = os.open(folder.parent, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(parent)
    finally:
        os.close(parent)
