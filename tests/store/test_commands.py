"""`raftlab cluster`, `kv` and `serve` as an operator runs them, with real processes."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from raftlab.cli import main

ROOT = Path(__file__).parents[2]


def nodes_of(cli, *options):
    return {
        row["name"]: row
        for row in json.loads(cli("cluster", "status", "--json", *options))["nodes"]
    }


def test_a_cluster_survives_what_its_operator_does(cli):
    assert "leader" in cli("cluster", "up")
    cli("kv", "put", "colour", "red")
    assert json.loads(cli("cluster", "pause", "n1", "--json"))["nodes"][0]["role"] == "paused"
    assert cli("kv", "add", "n", "5") == "5\n"
    assert "name it instead: n1" in cli("cluster", "resume", "leader", code=254)
    cli("cluster", "resume", "n1")
    assert "Added n4" in cli("cluster", "add")
    cli("cluster", "transfer", "n4")
    assert re.search("n4 [|] .* elected leader", cli("cluster", "logs", "n4"))
    cli("cluster", "remove", "n2")
    assert list(nodes_of(cli, "--address", nodes_of(cli)["n4"]["address"])) == ["n1", "n3", "n4"]
    assert "choose from: n1, n3, n4, leader" in cli("cluster", "kill", "n2", code=254)
    cli("cluster", "kill", "n1", "n3", "n4")
    assert "every node is down" in cli("kv", "get", "colour", code=254)
    pids = [row["pid"] for row in json.loads(cli("cluster", "up", "--json"))["nodes"]]
    assert cli("kv", "get", "colour") == "red\n"
    cli("cluster", "down")
    assert not [
        p for p in psutil.process_iter(["status"]) if p.pid in pids and p.info["status"] != "zombie"
    ]
    assert cli("cluster", "logs", "--lines", "5").count("stopped cleanly") == 4


def test_a_partition_stops_writes_until_it_heals_and_covers_later_members(cli):
    cli("cluster", "up", "--nodes", "1")
    cli("cluster", "add")
    assert "two sides" in cli("cluster", "partition", "n1,n2", code=254)
    assert "n2 | n1" in cli("cluster", "partition", "n2")
    assert "no leader answered" in cli("kv", "put", "k", "cut", "--timeout", "1", code=254)
    assert "leader" not in cli("cluster", "status")
    cli("cluster", "heal")
    assert cli("kv", "add", "k") == "1\n"


def test_kv_reads_and_writes(cli, tmp_path):
    cli("cluster", "up", "--nodes", "1", "--direct")
    assert cli("kv", "get", "k", code=1) == ""
    assert "past the limit of 4194304" in cli("kv", "put", "k", "-", stdin="x" * 2**23, code=254)
    cli("kv", "put", "k", "-", stdin="\x1b[2J")
    cli("kv", "append", "k", "!")
    assert cli("kv", "get", "k") == "\\x1b[2J!\n"
    assert cli("kv", "cas", "k", "other", "new", code=1) == "false\n"
    assert cli("kv", "delete", "k") == "true\n"
    assert cli("kv", "cas", "k", "null", "[1]", "--typed") == "true\n"
    assert json.loads(cli("kv", "get", "k", "--json")) == {"value": [1]}
    assert "did not happen: cannot add" in cli("kv", "add", "k", code=254)
    assert "has --nodes 1" in cli("cluster", "up", "--nodes", "3", code=254)
    cli("cluster", "down")
    shutil.rmtree(tmp_path / "store" / "cluster" / "n1")
    assert "n1 has been a member before" in cli("cluster", "up", code=254)


def test_the_lock_service_example(cli):
    example = ROOT / "examples" / "lock_service.py"
    started = cli("cluster", "up", "--nodes", "1", "--machine", f"{example}:Locks", "--json")
    command = [sys.executable, example, json.loads(started)["nodes"][0]["address"]]
    lines = subprocess.check_output(command, text=True, timeout=120).splitlines()
    assert [line[-1] for line in lines] == ["1", "2", "3"]
    cli("cluster", "restart", "n1")
    assert cli("kv", "execute", '["acquire", "printer", "me"]') == "4\n"
    assert cli("kv", "query", '"printer"') == "me\n"


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("cluster status", "there is no cluster in"),
        ("cluster --dir d status", "options come after the command"),
        ("cluster frobnicate", "choose from: up, status"),
        ("cluster up --machine missing.py:Locks", "there is no file"),
        ("kv get k --address nowhere", "write HOST:PORT"),
        ("kv get k --address 127.0.0.1:7001 --timeout nan", "positive number"),
        ("serve --data d --member n2=127.0.0.1:7002", "must include --member n1="),
        ("serve --data d --member n1", "takes NAME=HOST:PORT"),
        ("serve --data d --name ../x", "cannot be a name"),
        ("serve --data d --tls-ca ca.pem", "needs all of"),
        ("serve --data d --tls-ca a --tls-cert b --tls-key c", "cannot use a, b and c"),
    ],
)
def test_bad_input_gets_one_line_and_touches_nothing(
    tmp_path, monkeypatch, capsys, arguments, reason
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="254"):
        main(arguments.split())
    [line] = capsys.readouterr().err.splitlines()
    assert reason in line
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "row_ending"),
    [("kills --rounds 3", "| 0 | 0 |"), ("members", "| valid |"), ("million --keys 40000", "MB |")],
)
def test_faults_under_load_leave_the_data_right(tmp_path, arguments, row_ending):
    command = [sys.executable, ROOT / "scripts" / "bench_store.py", *arguments.split()]
    table = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=300)
    assert table.rstrip().endswith(row_ending)
