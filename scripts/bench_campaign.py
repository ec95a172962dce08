"""The simulator's speed with five nodes, all faults and all oracles, and its memory over time.

python scripts/bench_campaign.py [--seconds 20]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile

from benching import describe_machine, print_table


def measure(jobs: int, seconds: float) -> list[str]:
    with tempfile.TemporaryDirectory() as store:
        options = f"--nodes 5 --nemesis all --seed 1 --jobs {jobs} --budget {seconds} --json"
        command = [sys.executable, "-m", "raftlab", "run", *options.split(), "--store", store]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout
            run = json.load(process.stdout)
            peak_kb = os.wait4(process.pid, 0)[2].ru_maxrss
    rates = (f"{run[count] / run['seconds']:,.0f}" for count in ("messages", "steps", "runs"))
    return [str(jobs), f"{seconds:g}", run["verdict"], *rates, f"{peak_kb / 1024:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    seconds = parser.parse_args().seconds
    print(describe_machine())
    rows = [measure(1, seconds), measure(2, seconds), measure(1, 5 * seconds)]
    print_table(["jobs", "seconds", "verdict", "messages/s", "steps/s", "runs/s", "peak MB"], rows)


if __name__ == "__main__":
    main()
