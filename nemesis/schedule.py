"""The schedule file: a header line, and then one step a line."""

import inspect
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path

import attrs
import msgspec

from raftlab.nemesis.plan import Plan
from raftlab.nemesis.protocol import Protocol
from raftlab.nemesis.vetting import vet
from raftlab.node.values import pack
from raftlab.transport.errors import BadInput
from raftlab.transport.steps import AnyStep, Step

FORMAT_VERSION = 1


class _Versioned(msgspec.Struct):
    format: int


class Header(_Versioned):
    code: str
    steps: int
    plan: Plan


@attrs.frozen
class Schedule:
    plan: Plan
    steps: Sequence[Step]
    code: str = ""  # the version of the code that recorded it, if that is known
    recorded_steps: int | None = None  # how many steps its header announced

    def write(self, path: Path) -> None:
        code = self.code or code_version(self.plan.find_protocol())
        header = Header(FORMAT_VERSION, code, len(self.steps), self.plan)
        path.write_bytes(msgspec.json.Encoder().encode_lines([header, *self.steps]))


def read_schedule(path: Path, most_steps: int | None = None) -> Schedule:
    with path.open("rb") as file:
        filled = ((n, line) for n, line in enumerate(file, 1) if line.strip())
        lines = list(islice(filled, most_steps and most_steps + 1))
    if not lines:
        raise BadInput(f"{path} is empty")
    number, line = lines[0]
    decode_step, steps = msgspec.json.Decoder(AnyStep).decode, []
    try:
        version = msgspec.json.decode(line, type=_Versioned).format
        if version != FORMAT_VERSION:
            raise BadInput(f"{path} has format {version}; this raftlab reads {FORMAT_VERSION}")
        header = msgspec.json.decode(line, type=Header)
        for number, line in lines[1:]:  # noqa: B007 - the error names the line
            steps.append(decode_step(line))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        what = "the header" if number == lines[0][0] else f"step {len(steps) + 1}"
        raise BadInput(f"{path}, line {number}: {what} is damaged: {error}") from None
    vet(header.plan, steps)
    return Schedule(header.plan, steps, header.code, header.steps)


def unrecordable(command: object) -> str | None:
    """Why a schedule would give this command back changed, so that its run could not replay."""
    with suppress(TypeError, ValueError, OverflowError, RecursionError):
        if pack(msgspec.json.decode(msgspec.json.encode(command))) == pack(command):
            return None
    return (
        f"the command {command!r:.200} cannot be replayed; a schedule holds only None, booleans, "
        "numbers, text, lists, and dicts with text keys"
    )


def code_version(protocol: Protocol) -> str:
    """A digest of the source of the nodes and their storage."""
    classes = (protocol.server, protocol.client, protocol.storage, protocol.storage.log_type)
    modules = {inspect.getmodule(base) for each in classes for base in each.__mro__}
    files = {Path(file) for module in modules if (file := getattr(module, "__file__", None))}
    # The classes lean on their neighbours, but a user's folder may hold anything.
    ours = {file.parent for file in files if file.parent.parent.name == "node"}
    files.update(file for folder in ours for file in folder.glob("*.py"))
    sources = sorted(file.read_bytes() for file in files if file.suffix == ".py")
    return sha256(b"".join(sources)).hexdigest()[:12]
