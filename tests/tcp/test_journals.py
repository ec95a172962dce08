"""Journals that a kill has cut short, and the shadow that follows a node's files."""

from random import Random

import pytest

from raftlab.nemesis.tcp.shadow import Shadow
from raftlab.transport.tcp.journal import Batch, Fired, Group, JournalFile, read_journal
from raftlab.transport.tcp.journal_disk import Change, JournalledFiles


def test_a_torn_last_record_is_dropped(tmp_path):
    path, first = tmp_path / "journal", Batch(1, 0, [Fired(7, "tick")], True)
    journal = JournalFile(path)
    journal.add(first)
    size = path.stat().st_size
    journal.add(Batch(2, 0, [Fired(8, "tock")], True))
    whole = path.read_bytes()
    for length in range(size, len(whole)):
        path.write_bytes(whole[:length])
        assert read_journal(path, Batch) == [first]


class Life:
    """It has synced b"safe" to its log, and begun a group that will never be confirmed."""

    def __init__(self, folder, seed=0):
        self.path, self.log = folder / "journal", folder / "n1" / "log"
        self.shadow = Shadow(folder / "n1", Random(seed))
        self.files = files = JournalledFiles(folder / "n1", JournalFile(self.path))
        files.create("log")
        files.write("log", 0, b"safe")
        files.sync("log")
        files.sync_folder()
        files.journal.add(Group(3))

    def end(self, halted=False):
        self.files.close()
        return self.shadow.follow(read_journal(self.path, Group | Change), 0, halted)


@pytest.mark.parametrize(
    ("written", "changes", "left"),
    [(b"", 0, b"safe"), (b"ris", 1, b"saferisky"), (b"risky", 1, b"saferisky")],
)
def test_a_kill_before_within_and_after_a_write(tmp_path, written, changes, left):
    life = Life(tmp_path)
    life.files.journal.add(Change("write", ("log", 4, b"risky")))
    life.log.write_bytes(b"safe" + written)
    assert life.end() == (Group(3), changes)
    assert life.log.read_bytes() == left


def test_a_halt_takes_back_what_was_not_confirmed(tmp_path):
    life = Life(tmp_path)
    life.files.write("log", 4, b"risky")
    assert life.end(halted=True) == (Group(), 0)
    assert life.log.read_bytes() == b"safe"


@pytest.mark.parametrize("sync_fails", [False, True])
def test_a_power_cut_loses_or_tears_only_what_was_not_synced(tmp_path, sync_fails):
    left = set()
    for seed in range(25):
        (folder := tmp_path / str(seed)).mkdir()
        life = Life(folder, seed)
        life.files.write("log", 4, b"risky")
        if sync_fails:
            life.files.failure = "sync"
            with pytest.raises(OSError, match="Input/output"):
                life.files.sync("log")
            life.files.sync("log")  # succeeds, but the pages have been given up
            life.files.sync_folder()
        life.end()
        assert life.log.read_bytes() == b"saferisky"
        life.shadow.cut_power()
        left.add(life.log.read_bytes())
    assert all(data.startswith(b"safe") for data in left)
    assert left == {b"safe"} if sync_fails else left > {b"safe", b"saferisky"}
