"""A user's protocol: its leaks of determinism and its exceptions are reported as what they are."""

import ast
import inspect
import json
import re
import subprocess
import sys
from textwrap import indent

import pytest

import raftlab
from raftlab.cli import main
from raftlab.nemesis import determinism, protocols
from raftlab.nemesis.plan import Choices
from raftlab.nemesis.run import simulate

SOURCE = """\
import logging, random, sys, time
from typing import Any
import raftlab

class Note(raftlab.Message):
    text: Any

class Count(raftlab.Message):
    number: int

class Echo(raftlab.Node):
    calls = []

    def on_start(self, records, parts):
        self.seen = []

    def on_request(self, client, request):
        self.send(client, raftlab.Response(request.id, "ok"))
{body}

    def on_note(self, sender, note):
        pass

{extra}
ECHO = raftlab.Protocol(name="echo", server=Echo, {record})
"""


@pytest.fixture
def echo(tmp_path):
    def write(body="", extra="", record="promises=[]"):
        file = tmp_path / "echo.py"
        file.write_text(SOURCE.format(body=indent(body, " " * 8), extra=extra, record=record))
        return f"{file}:ECHO"

    return write


def finding(reference):
    outcome = raftlab.campaign(reference, runs=2, time_limit=1, nemesis="none", nodes=5)
    assert outcome.verdict == "invalid"
    return outcome.run


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as exit:
        main(list(map(str, arguments)))
    return exit.value.code, capsys.readouterr()


LEAKS = {
    "wall clock": ("self.send('n1', Note(time.time()))", "line 19, reads the wall clock"),
    "coarse clock": ("self.send('n1', Note(time.time() // 86400))", "reads the wall clock"),
    "global random": ("self.send(random.choice(self.cluster), Note(1))", "line 19, draws from"),
    "set order": ("for n in set(self.cluster): self.send(n, Note(1))", "the order of a set"),
    "shared state": (
        "self.calls.append(1); self.send('n1', Note(len(self.calls)))",
        "shared outside a node",
    ),
    "tuple": ("self.send('n1', Note((1, 2)))", "come out of the codec as Note(text=[1, 2])"),
    "object": ("self.send('n1', Note(object()))", "Note cannot be encoded"),
    "wrong type": ("self.persist(Count('many'))", "does not fit the types that Count declares"),
    "observation": ("self.observe('saw', object())", "observation 'saw' cannot be encoded"),
    "no handler": ("self.send('n1', Count(1))", "Echo has no method on_count"),
    "unknown kind": (
        "class Local(raftlab.Message): pass\nself.persist(Local())",
        "the codec does not know Local",
    ),
}


@pytest.mark.parametrize(("body", "explanation"), LEAKS.values(), ids=LEAKS)
def test_a_leak_is_placed_at_the_step_where_it_first_shows(echo, body, explanation):
    run = finding(echo(body))
    assert run.violation.property == "determinism"
    assert explanation in run.violation.message
    step = run.steps[int(re.match(r"step (\d+)", run.violation.message)[1]) - 1]
    assert step.kind == "Request"


def test_a_message_that_is_changed_names_the_step_that_sent_it_and_the_one_that_changed_it(echo):
    run = finding(echo("self.seen.append(request.id); self.send('n1', Note(self.seen))"))
    changed, sent = (
        run.steps[int(n) - 1] for n in re.findall(r"step (\d+)", run.violation.message)
    )
    assert run.violation.property == "determinism"
    assert (changed.kind, sent.kind, changed.actor) == ("Request", "Request", sent.actor)
    assert sent.time < changed.time


def test_a_command_that_a_schedule_would_change_is_a_leak(echo):
    load = "class Load(raftlab.Workload):\n    def write(self, *given): return ['put', 'k', b'raw']"
    run = finding(echo(extra=load, record="promises=[], workloads={'load': Load()}"))
    assert run.violation.property == "determinism"
    assert "['put', 'k', b'raw'] cannot be replayed" in run.violation.message


def test_a_failure_that_its_seed_does_not_repeat_is_a_leak_and_no_pass(echo):
    run = finding(echo("self.calls.append(1); assert len(self.calls) != 3"))
    assert run.violation.property == "determinism"


def test_printing_and_logging_are_no_leak(echo):
    reference = echo("print(time.time()); logging.warning('asked')")
    assert raftlab.campaign(reference, runs=1, time_limit=1, nemesis="none").verdict == "valid"


def test_printing_does_not_spoil_the_json(echo, cli):
    reference = echo("print('asked')", extra="print('loaded')")
    options = ["--runs", 1, "--time-limit", 1, "--nemesis", "none", "--json"]
    code, results, complaint = cli("run", "--protocol", reference, *options)
    assert (code, results["verdict"]) == (0, "valid")
    assert complaint.startswith("loaded\nasked\n")
    assert cli("replay", "--json")[1]["exact"]


def test_the_built_in_protocols_have_no_leak():
    runs = [
        simulate(Choices(protocol=name, time_limit=2).draw(seed))
        for name in ("raft", "quorum", "primary")
        for seed in range(3)
    ]
    leak = determinism.find_leak(runs)
    assert (leak and leak.violation) is None


RAISING = {
    "node": {"body": "1 / 0"},
    "auditor": {
        "body": "self.observe('asked')",
        "extra": "class Judge(raftlab.Auditor):\n    def on_asked(self, node): 1 / 0",
        "record": "promises=[], auditor=Judge",
    },
    "view": {"record": "promises=['convergence'], view=lambda node: 1 / 0"},
    "workload": {
        "extra": "class Load(raftlab.Workload):\n    def write(self, *given): 1 / 0",
        "record": "promises=[], workloads={'load': Load()}",
    },
}


@pytest.mark.parametrize("source", RAISING.values(), ids=RAISING)
def test_an_exception_is_a_finding_with_its_traceback_seed_and_step(echo, source, tmp_path, capsys):
    options = ["--seed", 7, "--jobs", 1, "--nemesis", "none", "--store", tmp_path, "--json"]
    code, output = command(capsys, "run", "--protocol", echo(**source), *options)
    assert code == 1, output.err
    violation = json.loads(output.out)["violation"]
    assert violation["property"] == "no-crash"
    assert re.search(r"raised ZeroDivisionError.*\(seed 7, step \d+\)", violation["message"])
    assert "echo.py" in violation["traceback"].splitlines()[1]


@pytest.mark.parametrize("source", RAISING.values(), ids=RAISING)
def test_a_call_of_exit_is_a_finding_too(echo, source):
    source = {part: text.replace("1 / 0", "sys.exit(0)") for part, text in source.items()}
    violation = finding(echo(**source)).violation
    assert violation.property == "no-crash"
    assert "raised SystemExit: 0" in violation.message


def test_a_misspelt_outcome_is_a_finding_and_stays_out_of_the_history(echo, cli):
    client = (
        "class Caller(raftlab.Client):\n"
        "    def on_invoke(self, sender, invoke): self.complete(invoke.id, 'OK')"
    )
    reference = echo(extra=client, record="client=Caller")
    code, results, _ = cli("run", "--protocol", reference, "--runs", 1, "--no-shrink", "--json")
    assert (code, results["violation"]["property"]) == (1, "no-crash")
    assert "not as 'OK'" in results["violation"]["message"]
    assert results["ops"].keys() == {"ok", "fail", "info"}


def test_a_leak_is_reported_by_the_command_with_a_way_to_repeat_it(echo, tmp_path, capsys):
    reference = echo(LEAKS["global random"][0])
    options = ["--seed", 7, "--runs", 1, "--store", tmp_path]
    code, output = command(capsys, "run", "--protocol", reference, *options)
    assert code == 1
    assert "invalid: determinism" in output.out
    assert "--seed 7" in output.out
    assert "raftlab replay" not in output.out


def test_a_search_refuses_code_that_leaks(echo, capsys):
    code, output = command(capsys, "explore", "--protocol", echo(LEAKS["global random"][0]))
    assert code == 254
    assert "not deterministic: step" in output.err


@pytest.mark.parametrize("mistake", ["1 / 0", "sys.exit(0)"])
def test_an_exception_outside_any_run_shows_the_users_line(echo, mistake, tmp_path, capsys):
    reference = echo(record=f"options=lambda random, nodes: {mistake}")
    code, output = command(capsys, "run", "--protocol", reference, "--jobs", 1, "--store", tmp_path)
    assert code == 254
    assert re.search(r"last\):\n  File .*echo.py", output.err)


def test_a_record_with_the_wrong_class_gets_one_line(echo, capsys):
    code, output = command(capsys, "run", "--protocol", echo(record="client=Echo"))
    (line,) = output.err.splitlines()
    assert code == 254
    assert "`client` must be a subclass of raftlab.Client" in line


def test_a_protocol_may_live_in_a_package(echo, tmp_path):
    echo()
    package = tmp_path / "echoes"
    package.mkdir()
    (package / "__init__.py").touch()
    (tmp_path / "echo.py").rename(package / "echo.py")
    (package / "records.py").write_text("from .echo import ECHO")
    assert protocols.find(f"{package / 'records.py'}:ECHO").name == "echo"


def test_a_script_that_would_start_itself_again_is_told_how_not_to(echo, tmp_path):
    echo()
    script = tmp_path / "echo.py"
    script.write_text(script.read_text() + "raftlab.campaign(ECHO, runs=1, time_limit=0.1)")
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert 'if __name__ == "__main__"' in ran.stderr.splitlines()[-1]


def test_type_checkers_see_the_names_that_load():
    imports = ast.walk(ast.parse(inspect.getsource(raftlab)))
    seen = {
        alias.asname: each.module
        for each in imports
        if isinstance(each, ast.ImportFrom)
        for alias in each.names
        if alias.asname
    }
    assert seen == raftlab._HOMES
    assert all(getattr(raftlab, name) is not None for name in dir(raftlab))
