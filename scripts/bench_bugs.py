"""How fast the default campaign finds each planted Raft bug, from fresh seeds, on one core.

python scripts/bench_bugs.py [--starts 5] [--keep] [BUG ...]
"""

import argparse
import json
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from benching import describe_machine, print_table

from raftlab.nemesis.protocols import find

KEPT = Path(__file__).resolve().parents[1] / "tests" / "campaign" / "failing_seeds.json"


def raftlab(*arguments: object) -> Any:
    command = [sys.executable, "-m", "raftlab", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)


def hunt(bug: str) -> dict[str, Any]:
    """A find counts only if it replays exactly and goes away without the bug."""
    with tempfile.TemporaryDirectory() as store:
        options = ("--jobs", 1, "--budget", 60, "--no-shrink", "--store", store)
        run: dict[str, Any] = raftlab("run", "--bug", bug, "--seed", secrets.randbits(32), *options)
        replayed = raftlab("replay", run["run_dir"])
        control = raftlab("replay", run["run_dir"], "--no-bug")
    same = replayed["exact"] and replayed["violation"] == run["violation"]
    run["found"] = run["verdict"] == "invalid" and same and control["verdict"] == "valid"
    if not run["found"]:
        print(f"{bug}, seed {run['seed']}: {run['verdict']}, {same=}, {control}", file=sys.stderr)
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bugs", nargs="*", default=list(find("raft").bugs))
    parser.add_argument("--starts", type=int, default=5)
    parser.add_argument("--keep", action="store_true", help="store the seeds for the tests")
    arguments = parser.parse_args()
    print(describe_machine())
    rows, medians, kept = [], [], {}
    for bug in arguments.bugs:
        runs = [hunt(bug) for _ in range(arguments.starts)]
        found = [run for run in runs if run["found"]]
        oracles = ", ".join(sorted({run["violation"]["property"] for run in found}))
        seconds = [run["seconds"] for run in runs]
        medians.append(median(seconds))
        figures = (
            f"{median(run['runs'] for run in runs):g}",
            f"{medians[-1]:.2f}",
            f"{max(seconds):.1f}",
        )
        rows.append([f"`{bug}`", oracles, f"{len(found)} of {len(runs)}", *figures])
        if found:
            kept[bug] = [found[-1]["seed"], found[-1]["violation"]["property"]]
    print_table(["bug", "oracle", "found", "median runs", "median s", "slowest s"], rows)
    print(f"Median over the bugs: {median(medians):.2f} s")
    if arguments.keep:
        kept = (json.loads(KEPT.read_text()) if KEPT.exists() else {}) | kept
        lines = ",\n".join(f"  {json.dumps(bug)}: {json.dumps(v)}" for bug, v in kept.items())
        KEPT.write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
