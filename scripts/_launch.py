"""Runs a module in the checkout's own virtual environment, which is filled on first use."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"


def launch(module: str, *arguments: str, extra: str = "") -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - a launcher starts on whatever Python there is
        _give_up(f"needs Python 3.11 or newer, and this is {sys.version.split()[0]}")
    _install(extra)
    # -P keeps the user's own files, such as a click.py, from shadowing ours.
    os.execv(PYTHON, [str(PYTHON), "-P", "-m", module, *arguments, *sys.argv[1:]])


def _install(extra: str) -> None:
    stamp = VENV / f"installed{extra}.toml"
    with (ROOT / "pyproject.toml").open() as project:
        fcntl.flock(project, fcntl.LOCK_EX)  # two launchers may start at once
        wanted = project.read()
        if stamp.exists() and stamp.read_text() == wanted:
            return
        print(f"Installing raftlab and its libraries into {VENV} ...", file=sys.stderr)
        if not (VENV / "bin" / "pip").exists():
            _run(sys.executable, "-m", "venv", str(VENV))
        _run(str(PYTHON), "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extra}")
        stamp.write_text(wanted)


def _run(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        _give_up(f"`{' '.join(command)}` failed:\n{done.stdout}{done.stderr}")


def _give_up(reason: str) -> None:
    print(f"raftlab: {reason}", file=sys.stderr)
    sys.exit(255)
