"""What a run's folder holds, read back and checked for shape."""

from pathlib import Path
from typing import Any

import attrs
import msgspec

from raftlab.checker.api import check
from raftlab.checker.formats.reader import read_batches
from raftlab.checker.history import pair
from raftlab.checker.operation import BadHistory
from raftlab.checker.result import Result
from raftlab.checker.violation import Violation
from raftlab.nemesis.folders import FORMAT_VERSION, HISTORY, RESULTS
from raftlab.nemesis.judge import Verdict
from raftlab.nemesis.plan import Plan
from raftlab.nemesis.protocol import Protocol
from raftlab.nemesis.run import hash_of_lines
from raftlab.transport.errors import BadInput, choose

CHECK_SECONDS = 60.0


class Results(msgspec.Struct, kw_only=True):
    format: int
    verdict: Verdict
    violation: Violation | None
    plan: Plan
    steps: int = 0
    history_hash: str
    shows_in_replay: bool = True
    doubt: str | None = None
    # Of a campaign
    runs: int | None = None
    first_seed: int = 0
    messages: int = 0
    ops: dict[str, int] = {}
    faults: dict[str, int] = {}
    reached: dict[str, int] = {}
    seconds: float | None = None
    shrunk_dir: str | None = None
    # Of a shrunk run
    steps_before: int | None = None
    finished: bool = True
    # Of a search
    length: int | None = None
    visited: int = 0
    model: dict[str, Any] = {}


@attrs.frozen
class Record:
    folder: Path
    results: Results
    protocol: Protocol
    history: Result


def read_record(folder: Path) -> Record:
    path = folder / RESULTS
    if not path.is_file():
        problem = f"has no {RESULTS}" if folder.exists() else "does not exist"
        raise BadInput(f"{folder} {problem}; give a run's folder, such as store/latest")
    try:
        results = msgspec.json.decode(path.read_bytes(), type=Results)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"{path} is damaged: {error}") from None
    if results.format != FORMAT_VERSION:
        raise BadInput(f"{path} has format {results.format}; this raftlab reads {FORMAT_VERSION}")
    protocol = results.plan.find_protocol()
    try:
        history = _read_history(folder / HISTORY, results, protocol)
    except BadHistory as error:
        error.file = str(folder / HISTORY)
        raise BadInput(str(error)) from None
    if hash_of_lines((folder / HISTORY).read_bytes()) != results.history_hash:
        raise foreign(folder / HISTORY)
    return Record(folder, results, protocol, history)


def foreign(path: Path) -> BadInput:
    return BadInput(f"{path} is not of the run in {RESULTS}; one of them was edited or replaced")


def _read_history(path: Path, results: Results, protocol: Protocol) -> Result:
    """It is judged again only where there is a clash to find."""
    if results.violation and results.violation.property == "linearizable":
        model = choose("workload", results.plan.workload, protocol.workloads).model
        return check(path, model, timeout=CHECK_SECONDS)
    unjudged = Result()
    if path.stat().st_size:
        with path.open("rb") as stream:
            unjudged.operations = pair(read_batches(stream), unjudged.notes)
    return unjudged
