"""The pytest plugin, as another project's suite meets it."""

import re
import shlex
import subprocess
import sys

SUITE = """
import pytest

@pytest.mark.seeds(20)
def test_script(simulation):
    lab = simulation.experiment("primary")
    assert lab.write("x", 1).outcome == "ok"
    print("tried", simulation.seed)
    assert simulation.seed != 13

def test_attack(simulation):
    simulation.attack("quorum", bug="merge-keeps-older", time_limit=0.5, concurrency=2)

class TestForgetful:
    def test_asserts_nothing(self, simulation):
        lab = simulation.experiment("primary", require=["linearizable"])
        lab.isolate("n1")
        lab.promote("n2")
        lab.write("x", 1, via="n1")
        lab.read("x", via="n2")
"""


def run(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)


def test_a_failure_shows_its_seed_its_story_and_a_command_that_repeats_it(tmp_path):
    (tmp_path / "test_mine.py").write_text(SUITE)
    output = run(tmp_path, "-m", "pytest", f"--basetemp={tmp_path / 'kept'}").stdout
    assert "3 failed" in output
    assert "Seed 13 failed, after 13 that passed." in output
    assert "AssertionError: durability" in output
    assert "AssertionError: linearizable" in output
    shrunk = re.findall(r"Shrunk from (\d+) steps to (\d+):\n +(?:1\.|\.\.\.)", output)
    assert len(shrunk) == 2
    assert all(int(after) < int(before) for before, after in shrunk)

    replay = shlex.split(re.findall("Replay it: (.*)", output)[-1])
    assert "invalid: linearizable" in run(tmp_path, "-m", *replay).stdout
    repeated = run(tmp_path, "-m", *shlex.split(re.search("Repeat it: (.*)", output)[1])).stdout
    assert re.findall(r"^tried (\d+)", repeated, re.MULTILINE) == ["13"]
    assert "1 failed" in repeated


def test_the_number_of_seeds_is_an_option(tmp_path):
    (tmp_path / "test_mine.py").write_text(SUITE)
    options = ["-k", "script", "-s", "--raftlab-seed=14", "--raftlab-seeds=3"]
    output = run(tmp_path, "-m", "pytest", *options).stdout
    assert re.findall(r"tried (\d+)", output) == ["14", "15", "16"]
    assert "1 passed" in output


def test_a_suite_that_does_not_use_it_loads_none_of_the_lab(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    loaded = {name for name in sys.modules if name.startswith(('raftlab', 'msgspec'))}\n"
        "    assert loaded == {'raftlab', 'raftlab.pytest_plugin'}\n"
    )
    assert "1 passed" in run(tmp_path, "-m", "pytest").stdout
