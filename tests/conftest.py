import json
import signal

import pytest

from raftlab.cli import main


@pytest.fixture(scope="session", autouse=True)
def heed_ctrl_c():
    """A shell's background job ignores SIGINT, and the commands under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder of its own, and gives its exit code, output and complaint."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return exit.value.code, json.loads(out) if out and "--json" in arguments else out, err

    return run
