"""An operator's client. Its commands are requests: `Reconfigure`, `Transfer` and `AskStatus`."""

from msgspec.structs import replace

from raftlab.node.client import Invoke, Unreachable
from raftlab.node.raft.client import Call, RaftClient
from raftlab.node.raft.messages import Answer, AskStatus, Status


class RaftAdmin(RaftClient):
    """`AskStatus` goes to the server that answered last, or else to the first."""

    def on_invoke(self, sender: str, invoke: Invoke) -> None:
        call = Call(self.now + self.settings.timeout_us, [invoke.id])
        self._launch(call, replace(invoke.command, id=self.last_id + 1))

    def on_answer(self, server: str, answer: Answer | Status) -> None:
        if call := self._answered(answer.id):
            self.complete(call.operations[0], "ok", answer)

    on_status = on_answer

    def on_unreachable(self, sender: str, unreachable: Unreachable) -> None:
        for id, call in list(self.sent.items()):
            if type(call.request) is AskStatus and call.asked == unreachable.server:
                self._end(self.sent.pop(id), "fail", "no answer")
        super().on_unreachable(sender, unreachable)
