"""What a leader knows of one follower, and how much more it may send to it."""

import attrs


@attrs.define
class Progress:
    next: int
    match: int = 0
    probing: bool = True  # where the logs part is unknown, so one append goes at a time
    in_flight: list[int] = attrs.Factory(list)  # the last index of each unanswered append
    heard: bool = True  # since the last check of the quorum
    stalled: bool = False  # nothing has moved since the last heartbeat
    round: int = 0  # the last round of heartbeats that it answered
    snapshot_index: int = 0  # of the snapshot that it is being sent, if any
    snapshot_part: int = 0
    reading: bool = False  # that part is on its way from the disk

    def acknowledge(self, match: int) -> None:
        self.match, self.stalled = match, False
        if self.probing or self.snapshot_index:
            self.probing, self.in_flight, self.next = False, [], match + 1
            self.snapshot_index = 0
        else:
            self.in_flight = [last for last in self.in_flight if last > match]
            self.next = max(self.next, match + 1)

    def probe_from(self, index: int) -> None:
        self.probing, self.in_flight, self.next = True, [], max(index, self.match + 1)
        self.snapshot_index = 0
