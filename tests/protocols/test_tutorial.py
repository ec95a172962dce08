"""Follows the tutorial from an empty folder: saves its files, and runs its commands."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def patched(text, diff):
    lines = diff.splitlines(keepends=True)
    before, after = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    assert text.count(before) == 1
    return text.replace(before, after)


def run_session(session, folder):
    """Each line shown under a command must be in what it prints, as whole words."""
    commands = []
    for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE):
        arguments = [sys.executable, "-m", *shlex.split(command)]
        ran = subprocess.run(arguments, cwd=folder, capture_output=True, text=True)
        failed = re.search(r"\b(invalid|COUNTEREXAMPLE)\b", shown)
        assert ran.returncode in ((1,) if failed else (0, 1)), ran.stdout + ran.stderr
        for line in shown.splitlines():
            assert re.search(rf"(?<!\w){re.escape(line)}(?!\w)", ran.stdout), (command, ran.stdout)
        commands.append(command)
    return commands


def test_the_tutorial(tmp_path):
    commands = []
    for language, title, text in BLOCK.findall((DOCS / "tutorial.md").read_text()):
        file = tmp_path / title
        if language == "console":
            commands += run_session(text, tmp_path)
        elif title:
            file.write_text(patched(file.read_text(), text) if language == "diff" else text)
            assert len(file.read_text().splitlines()) < 100
    for word in ("run", "replay", "shrink", "explore", "tcp", "pytest"):
        assert any(word in command.split() for command in commands)


@pytest.mark.parametrize("page", ["experiments.md", "protocols.md", "writing-a-protocol.md"])
def test_the_examples_on_the_other_pages_run(page, tmp_path):
    blocks = BLOCK.findall((DOCS / page).read_text())
    examples = [text for language, _, text in blocks if language == "python"]
    assert examples
    (tmp_path / "test_page.py").write_text("\n".join([*examples, "def test_loaded(): pass"]))
    ran = subprocess.run([sys.executable, "-m", "pytest", "--raftlab-seeds=2"], cwd=tmp_path)
    assert ran.returncode == 0
