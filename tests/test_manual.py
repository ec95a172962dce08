"""The README's commands do what it shows, and the manual's links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SHOWN = re.compile(r"^\$ (.*)\n((?:[^$`].*\n)*)", re.MULTILINE)


def test_the_readmes_commands(tmp_path):
    def run(command):
        program, *arguments = shlex.split(command)
        start = ["-m", program] if program == "raftlab" else [ROOT / program]
        pipes = {"capture_output": True, "text": True}
        return subprocess.run([sys.executable, *start, *arguments], cwd=tmp_path, **pipes)

    commands = SHOWN.findall((ROOT / "README.md").read_text())
    assert len(commands) > 5
    try:
        for command, shown in commands:
            ran = run(command)
            assert ran.returncode in (0, 1), (command, ran.stderr)
            assert set(shown.splitlines()) <= set(ran.stdout.splitlines()), (command, ran.stdout)
    finally:
        run("raftlab cluster down")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
