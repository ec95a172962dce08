"""Writing reports: the commands, their refusals, the size, and the spans of faults."""

import json
import random
import shutil

import pytest

from raftlab import campaign, save
from raftlab.checker.api import check
from raftlab.checker.operation import Event
from raftlab.report.faults import fault_spans
from raftlab.report.history import history_page


def test_report_opens_the_page_unless_told_not_to(raftlab, double_election, tmp_path, monkeypatch):
    folder, opened = shutil.copytree(double_election, tmp_path / "a run"), []
    monkeypatch.setattr("webbrowser.open", opened.append)
    (folder / "report.html").unlink()
    assert raftlab("report", folder, "--no-open") == 0
    assert (folder / "report.html").is_file() and not opened
    assert raftlab("report", folder) == 0
    assert opened == [(folder / "report.html").as_uri()]


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("results.json", None, "has no results.json"),
        ("results.json", '{"format": 1, "verdict": 3}', "results.json is damaged"),
        ("history.jsonl", '{"process": 0, "type": "ok"}', "history.jsonl: line 1"),
        ("history.jsonl", None, "history.jsonl"),
        ("schedule.jsonl", "{", "the header is damaged"),
    ],
)
def test_a_damaged_folder_gets_one_line(
    raftlab, double_election, tmp_path, capsys, file, text, cause
):
    folder = shutil.copytree(double_election, tmp_path / "run")
    (folder / file).unlink()
    if text:
        (folder / file).write_text(text)
    capsys.readouterr()
    assert raftlab("report", folder, "--no-open") == 254
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line


@pytest.mark.parametrize("file", ["results.json", "history.jsonl", "schedule.jsonl"])
def test_a_file_of_another_run_is_refused(raftlab, double_election, tmp_path, capsys, file):
    folder = shutil.copytree(double_election, tmp_path / "run")
    shutil.copy(save(campaign(runs=1, time_limit=0.1).run, tmp_path) / file, folder)
    capsys.readouterr()
    assert raftlab("report", folder, "--no-open") == 254
    assert "edited or replaced" in capsys.readouterr().err


def test_a_step_past_the_end_is_refused(raftlab, double_election, capsys):
    assert raftlab("report", double_election, "--no-open", "--from-step", 10**6) == 254
    assert "past the last step" in capsys.readouterr().err


def test_check_refuses_a_report_that_it_cannot_or_must_not_write(raftlab, tmp_path):
    history, text = tmp_path / "h.jsonl", json.dumps({"process": 0, "type": "invoke", "f": "read"})
    history.write_text(text)
    assert raftlab("check", history, history, "--report", tmp_path / "page.html") == 254
    assert raftlab("check", history, "--report", tmp_path / "absent" / "page.html") == 254
    assert raftlab("check", history, "--report", history) == 254
    assert history.read_text() == text


def test_100_000_operations_with_random_values_stay_under_10_mb(tmp_path):
    draw = random.Random(0)
    operations = [
        {"f": "write", "value": draw.randbytes(100).hex(), "key": n % 100, "process": n % 10}
        | {
            "call": (call := n * 10**6 + draw.randrange(10**5)),
            "return": call + draw.randrange(10**5),
        }
        for n in range(100_000)
    ]
    history_page(check(operations), "long", "").write(tmp_path / "page.html")
    assert 1e6 < (tmp_path / "page.html").stat().st_size < 10e6


@pytest.mark.parametrize(
    ("events", "spans"),
    [
        (
            ["start-kill n1 killed", "start-kill n2 killed", "stop-kill n2 up", "stop-kill n1 up"],
            [("kill", 0, 3), ("kill", 1, 2)],
        ),
        (
            ["start-partition", "start-pause", "start-partition", "stop-partition"],
            [("partition", 0, 2), ("pause", 1, None), ("partition", 2, 3)],
        ),
        (["start", "start Cut off n1", "stop", "stop fully connected"], [("fault", 0, 2)]),
        (["kill", "start", "pause", "resume"], [("kill", 0, 1), ("pause", 2, 3)]),
    ],
)
def test_fault_spans(events, spans):
    notes = [(i, Event("nemesis", "info", *text.split(" ", 1))) for i, text in enumerate(events)]
    assert [(s.kind, s.start[0], s.end and s.end[0]) for s in fault_spans(notes)] == spans
