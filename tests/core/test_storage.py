"""The write-ahead log, on the simulated disk and on real files."""

import copy
import struct
from contextlib import suppress
from itertools import count, product
from random import Random
from zlib import crc32

import pytest

from raftlab.node.contract import AppendRecords, ReadPart, ReplaceLog, StagePart
from raftlab.node.raft.client import RaftClient
from raftlab.node.raft.messages import Ballot, Entries, Entry
from raftlab.node.raft.server import Raft
from raftlab.transport.codec import codec_for
from raftlab.transport.errors import BadInput
from raftlab.transport.files import RealFiles
from raftlab.transport.simdisk import Interrupted, SimDisk, random_fate
from raftlab.transport.storage import Storage
from raftlab.transport.wal import LOG, Damaged, last_mark

CODEC = codec_for(Raft, RaftClient)


def entries(first, *terms):
    return Entries(first, tuple(Entry(term, 0, 0) for term in terms))


def append(*records):
    return AppendRecords(records)


# Each group is confirmed as one.
GROUPS = {
    "append": [append(Ballot(1, "n1")), append(entries(1, 1, 1, 1))],
    "truncation": [append(Ballot(2, None)), append(entries(2, 2))],
    "snapshot": [StagePart(0, b"first"), append(entries(3, 2)), StagePart(1, b"second")],
    "compaction": [ReplaceLog(2, (Ballot(2, None), entries(3, 2))), append(entries(4, 2))],
    "abandoned snapshot": [StagePart(0, b"never used")],
    "second compaction": [StagePart(0, b"third"), ReplaceLog(1, (Ballot(3, "n2"),))],
    "append after compaction": [append(entries(5, 3))],
}


def contents_after_each(requests):
    records, parts, staged = [], [], []
    yield records, parts
    for request in requests:
        if isinstance(request, AppendRecords):
            records = [*records, *request.records]
        elif isinstance(request, StagePart):
            staged = [*staged[: request.number], request.data]
        else:
            records, parts = list(request.records), staged
        yield records, parts


def opened(files):
    storage = Storage(files, CODEC)
    storage.recover()
    return storage


def recovered(files):
    return Storage(files, CODEC).recover()


def interruptions(disk, work):
    """The disk as it is before each file operation of `work`, and after the last."""
    for changes in count():
        copied = copy.deepcopy(disk)
        finished = False
        with suppress(Interrupted):
            work(copied, changes)
            finished = True
        copied.fuse = None
        yield copied, finished
        if finished:
            return


def power_cuts(disk):
    fates = [lambda size: 0, lambda size: size, *(random_fate(Random(n)) for n in range(25))]
    for fate in fates:
        copied = copy.deepcopy(disk)
        copied.cut_power(fate)
        yield copied


def recover_with_fuse(disk, changes):
    disk.fuse = changes
    recovered(disk)


@pytest.mark.parametrize("name", GROUPS)
def test_a_power_cut_at_any_file_operation_keeps_all_that_was_confirmed(name):
    earlier = list(GROUPS.values())[: list(GROUPS).index(name)]
    confirmed = [request for group in earlier for request in group]
    allowed = list(contents_after_each([*confirmed, *GROUPS[name]]))[len(confirmed) :]

    def work(disk, changes):
        storage = opened(disk)
        for group in earlier:
            storage.run(group)
        disk.fuse = changes
        storage.run(GROUPS[name])

    points = 0
    for disk, finished in interruptions(SimDisk(), work):
        points += 1
        for survivor in power_cuts(disk):
            assert recovered(survivor) in (allowed[-1:] if finished else allowed)
    assert points > 2


def test_a_power_cut_during_the_very_first_start_is_harmless():
    for disk, _ in interruptions(SimDisk(), recover_with_fuse):
        assert all(recovered(survivor) == ([], []) for survivor in power_cuts(disk))


@pytest.mark.parametrize("failure", [None, "sync", "full"])
def test_what_recovery_has_kept_outlives_the_next_power_cut(failure):
    disk = SimDisk()
    storage = opened(disk)
    storage.run([append(Ballot(1, None))])
    disk.fuse, disk.failure = (None, failure) if failure else (1, None)
    with pytest.raises((Interrupted, OSError)):
        storage.run([append(Ballot(2, None)), append(Ballot(3, None))])
    for during, finished in interruptions(disk, recover_with_fuse):
        for survivor in power_cuts(during):
            records, _ = recovered(survivor)
            assert records[0] == Ballot(1, None)
            assert not finished or records == recovered(copy.deepcopy(during))[0]


def full_disk():
    disk = SimDisk()
    storage = opened(disk)
    for name in ("append", "snapshot", "compaction", "append after compaction"):
        storage.run(GROUPS[name])
    return disk, storage


def test_damage_to_any_byte_of_a_marked_log_is_refused_and_left_in_place():
    disk, storage = full_disk()
    size = disk.size(LOG)
    storage.mark()
    assert last_mark(disk.read(LOG, 0, 10_000)) == size
    for offset in range(size):
        damaged = copy.deepcopy(disk)
        damaged.flip(LOG, offset)
        with pytest.raises(Damaged, match=r"disk/log is damaged .* new name"):
            recovered(damaged)
        assert damaged.size(LOG) == disk.size(LOG)


def test_damage_past_the_last_mark_is_repaired_as_a_torn_tail():
    disk, _ = full_disk()
    whole, parts = recovered(copy.deepcopy(disk))
    disk.flip(LOG, disk.size(LOG) - 1)
    assert recovered(disk) == (whole[:-1], parts)


@pytest.mark.parametrize("size", [0, 10, 40, 60])
def test_a_log_cut_off_within_its_snapshot_is_refused(size):
    disk, _ = full_disk()
    disk.truncate(LOG, size)
    with pytest.raises(Damaged):
        recovered(disk)


def test_a_part_that_rots_while_the_node_runs_is_not_passed_on():
    disk, storage = full_disk()
    assert storage.run([ReadPart(1), ReadPart(2)]) == [b"second", b""]
    disk.flip(LOG, disk.read(LOG, 0, 10_000).index(b"second"))
    with pytest.raises(Damaged):
        storage.run([ReadPart(1)])


def test_a_later_format_is_named_and_not_taken_for_damage():
    disk, _ = full_disk()
    fields = struct.pack(">8sIQ", b"raftlog\n", 2, 24)
    disk.write(LOG, 0, fields + struct.pack(">I", crc32(fields)))
    with pytest.raises(BadInput, match="has format 2; this raftlab reads 1"):
        recovered(disk)


def test_real_files_and_the_simulated_disk_get_the_same_bytes(tmp_path):
    real, simulated = RealFiles(tmp_path / "a" / "data"), SimDisk()
    for storage, group in product([opened(real), opened(simulated)], GROUPS.values()):
        storage.run(group)
    with pytest.raises(BadInput, match="another node is already running"):
        RealFiles(real.folder)
    real.close()
    assert (real.folder / LOG).read_bytes() == simulated.read(LOG, 0, 10_000)
    again = RealFiles(real.folder)
    assert recovered(again) == ([Ballot(3, "n2"), entries(5, 3)], [b"third"])
    again.close()
