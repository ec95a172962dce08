"""A folder in memory that knows what a power cut could take, and that fails on demand."""

import errno
import os
from collections.abc import Callable
from random import Random
from typing import Literal

import attrs

Failure = Literal["full", "sync"]
# Given the size of an unsynced change, how many of its bytes reached the disk: so many from its
# start, or if negative, from its end. A truncation and a change of names have the size 1.
Fate = Callable[[int], int]


class Interrupted(BaseException):
    """The machine died before this file operation. No handler in storage code may see it."""


@attrs.define(eq=False)
class File:
    cached: bytearray = attrs.Factory(bytearray)
    durable: bytearray = attrs.Factory(bytearray)
    unsynced: list[tuple[int, bytes | None]] = attrs.Factory(list)  # None truncates


@attrs.define(eq=False)
class SimDisk:
    owner: str = "disk"
    files: dict[str, File] = attrs.Factory(dict)
    durable_files: dict[str, File] = attrs.Factory(dict)
    unsynced_names: list[tuple[str | None, str, File]] = attrs.Factory(list)
    fuse: int | None = None  # how many more changes succeed before `Interrupted`
    failure: Failure | None = None  # strikes the next operation that it applies to

    def describe(self, name: str) -> str:
        return f"{self.owner}/{name}"

    def size(self, name: str) -> int | None:
        return len(self.files[name].cached) if name in self.files else None

    def read(self, name: str, offset: int, size: int) -> bytes:
        return bytes(self.files[name].cached[offset : offset + size])

    def create(self, name: str) -> None:
        self._burn_fuse()
        self.files[name] = File()
        self.unsynced_names.append((None, name, self.files[name]))

    def write(self, name: str, offset: int, data: bytes) -> None:
        self._burn_fuse()
        if self.failure == "full":
            self._change(name, offset, data[: len(data) // 2])
            self._fail(errno.ENOSPC)
        self._change(name, offset, data)

    def truncate(self, name: str, size: int) -> None:
        self._burn_fuse()
        self._change(name, size, None)

    def rename(self, name: str, new_name: str) -> None:
        self._burn_fuse()
        self.files[new_name] = self.files.pop(name)
        self.unsynced_names.append((name, new_name, self.files[new_name]))

    def sync(self, name: str) -> None:
        self._burn_fuse()
        file = self.files[name]
        changes, file.unsynced = file.unsynced, []
        if self.failure == "sync":
            # As on Linux: the pages still read back, but no later sync writes them.
            self._fail(errno.EIO)
        for offset, data in changes:
            _patch(file.durable, offset, data)

    def sync_folder(self) -> None:
        self._burn_fuse()
        self.durable_files, self.unsynced_names = dict(self.files), []

    def cut_power(self, fate: Fate) -> None:
        """Keep what was synced, and of each other change whatever `fate` says."""
        files = self.durable_files
        for old_name, name, file in self.unsynced_names:
            if fate(1):
                files[name] = file
                if old_name is not None and files.get(old_name) is file:
                    del files[old_name]
        for name in sorted(files):
            file = files[name]
            for offset, data in file.unsynced:
                kept = fate(1 if data is None else len(data))
                if data is None or not kept:
                    if kept:
                        _patch(file.durable, offset, None)
                elif kept > 0:
                    _patch(file.durable, offset, data[:kept])
                else:
                    _patch(file.durable, offset + max(0, len(data) + kept), data[kept:])
            file.cached, file.unsynced = bytearray(file.durable), []
        self.files, self.unsynced_names = dict(files), []

    def flip(self, name: str, offset: int) -> None:
        """Damage one byte, as a failing medium would."""
        for image in (self.files[name].cached, self.files[name].durable):
            if offset < len(image):
                image[offset] ^= 0xFF

    def _change(self, name: str, offset: int, data: bytes | None) -> None:
        file = self.files[name]
        _patch(file.cached, offset, data)
        file.unsynced.append((offset, data))

    def _burn_fuse(self) -> None:
        if self.fuse is not None:
            if not self.fuse:
                raise Interrupted
            self.fuse -= 1

    def _fail(self, code: int) -> None:
        self.failure = None
        raise OSError(code, os.strerror(code))


def _patch(image: bytearray, offset: int, data: bytes | None) -> None:
    if offset > len(image):
        image += bytes(offset - len(image))
    if data is None:
        del image[offset:]
    else:
        image[offset : offset + len(data)] = data


def random_fate(random: Random) -> Fate:
    """Loses a change, keeps it, tears it, or keeps only its end, as a disk that reorders may."""

    def fate(size: int) -> int:
        torn = random.randrange(size + 1)
        return random.choice((0, size, torn, -torn, -max(torn, size - torn)))

    return fate
