"""Changing the members by joint consensus (§6). A newcomer is a learner until it has the log."""

from msgspec.structs import replace

from raftlab.node.raft.messages import Answer, Busy, Reconfigure, Refused, TimeoutNow
from raftlab.node.raft.progress import Progress
from raftlab.node.raft.quorum import Configuration
from raftlab.node.raft.state import LEADER
from raftlab.node.raft.transfer import Transfers


class Membership(Transfers):
    def on_reconfigure(self, client: str, change: Reconfigure) -> None:
        """An `Answer` says that the change has begun. Asking for it again does no harm."""
        if not self._admits(client, change.id):
            return
        if not self._may_change(change):
            self.send(client, Busy(change.id))
        elif reason := _objection(self.configuration, change):
            self.send(client, Refused(change.id, reason))
        else:
            self.send(client, Answer(change.id))
            changed = _changed(self.configuration, change)
            if changed != self.configuration:
                self.observe("reconfiguring", self.log.last_index + 1)
                self._move_to(changed)

    def _may_change(self, change: Reconfigure) -> bool:
        return self._configuration_is_committed() and not self.configuration.outgoing

    def _configuration_is_committed(self) -> bool:
        # An earlier leader's change may lurk in other logs until this term has committed.
        return self.commit >= max(self.log.configurations[-1][0], self.term_start)

    def _move_to(self, target: Configuration) -> None:
        if target.voters != self.configuration.voters:
            target = replace(target, outgoing=self.configuration.voters)
        self._propose(target)

    def _adopt_configuration(self) -> None:
        super()._adopt_configuration()
        if self.role is LEADER:
            self._track_members()

    def _commit_to(self, index: int) -> None:
        news = self.commit < max(self.log.configurations[-1][0], self.term_start)
        super()._commit_to(index)
        if news and self.role is LEADER and self._configuration_is_committed():
            at = self.log.configurations[-1][0]
            self.observe("settled", at, self.term, *self.configuration.groups())
            self._continue_change()

    def _follower_advanced(self, follower: str, progress: Progress) -> None:
        super()._follower_advanced(follower, progress)
        if follower in self.configuration.learners and self._configuration_is_committed():
            self._continue_change()

    def _continue_change(self) -> None:
        current = self.configuration
        if current.outgoing:
            self.observe("joint-committed", self.log.configurations[-1][0])
            self._propose(_without_strangers(replace(current, outgoing=())))
            return
        members = current.members()
        self.followers = {name: each for name, each in self.followers.items() if name in members}
        if self.name not in current.voters:
            self._retire()
        elif ready := [n for n in current.learners if self.followers[n].match >= self.commit]:
            waiting = tuple(name for name in current.learners if name not in ready)
            self._move_to(replace(current, voters=(*current.voters, *ready), learners=waiting))

    def _retire(self) -> None:
        heir = max(self.configuration.voters, key=lambda voter: self.followers[voter].match)
        self.send(heir, TimeoutNow(self.term))
        self.observe("leader-retired", self.term)
        self._step_down()


def _objection(current: Configuration, change: Reconfigure) -> str | None:
    members, addresses = current.members(), dict(current.addresses)
    for name, address in change.add:
        if name in current.retired or name in change.remove:
            return f"{name!r} was removed, and may have forgotten its votes; use a new name"
        if name in members and addresses.get(name, "") != address:
            return f"{name!r} is already a member, at {addresses.get(name)}"
    for name in change.remove:
        if name not in members and name not in current.retired:
            return f"{name!r} is not a member; choose from: {', '.join(members)}"
    if all(voter in change.remove for voter in current.voters):
        return "that would remove the last voter"
    return None


def _changed(current: Configuration, change: Reconfigure) -> Configuration:
    new = {name: address for name, address in change.add if name not in current.members()}
    return Configuration(
        voters=tuple(name for name in current.voters if name not in change.remove),
        learners=tuple(name for name in (*current.learners, *new) if name not in change.remove),
        addresses=(*current.addresses, *(pair for pair in new.items() if pair[1])),
        retired=tuple(dict.fromkeys(current.retired + change.remove)),
    )


def _without_strangers(configuration: Configuration) -> Configuration:
    members = configuration.members()
    addresses = tuple(pair for pair in configuration.addresses if pair[0] in members)
    return replace(configuration, addresses=addresses)
