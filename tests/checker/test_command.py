import json
import subprocess
import sys

import pytest

from raftlab.cli import main

from .writing import in_turn


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, value in ("good", 1), ("bad", "\x9b2J\x1b[2J"):
        events = in_turn(("write", 1), ("read", value))
        (tmp_path / name).write_text("\n".join(map(json.dumps, events)))
    (tmp_path / "broken").write_text('\n{"process": 0, "ty')

    def run(*arguments):
        with pytest.raises(SystemExit) as end:
            main(["check", *arguments])
        return end.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("good", 0),
        ("good bad", 1),
        ("good --timeout 1e-9", 2),
        ("broken bad good", 254),
        ("absent", 254),
        ("good --model mutex", 254),
        ("good --model stack", 254),
        ("good --initial {", 254),
        ("good --timeout nan", 254),
    ],
)
def test_exit_codes(run, arguments, code):
    assert run(*arguments.split())[0] == code


def test_a_bad_file_is_named_and_the_others_are_still_judged(run):
    _, out, err = run("broken", "good")
    assert err == "raftlab: broken: line 2: the JSON is cut off\n"
    assert out.startswith("good: valid (register; 2 ok, 0 fail, 0 info)\n")


def test_json_is_one_object_a_file(run):
    good, bad, broken = map(json.loads, run("--json", "good", "bad", "broken")[1].splitlines())
    assert (good["file"], good["verdict"], good["order"]) == ("good", "valid", [1, 3])
    assert (good["ops"], good["outcomes"]) == (2, {"ok": 2, "fail": 0, "info": 0})
    assert good["parse_seconds"] > 0 < good["check_seconds"]
    assert [op["line"] for op in bad["excerpt"]] == [3]
    assert "line 2" in broken["error"]


def test_values_cannot_drive_the_terminal(run):
    assert run("bad")[1].replace("\n", "").isprintable()


def test_standard_input_and_a_light_start():
    command = [sys.executable, "-X", "importtime", "-m", "raftlab", "check", "-", "--initial", "4"]
    history = "0 :invoke :read nil\n0 :ok :read 4\n"
    done = subprocess.run(command, input=history, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("-: valid")
    assert not {"trio", "rich", "jinja2"} & set(done.stderr.split())
