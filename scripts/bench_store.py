"""Measures the store on this machine, and prints a Markdown table for each part.

    .venv/bin/python scripts/bench_store.py [PART]...

The parts are speed, failover, endurance, kills, million and members; the default is all. `speed`
needs etcd and h2load (Debian: etcd-server, nghttp2-client). It exits with 1 if data was wrong.
"""

import argparse
import signal
import sys

import trio
from benching import describe_machine
from store_bench import faults, scale, speed
from store_bench.rig import WrongData

PARTS = {
    "speed": lambda options: speed.against_etcd(options.seconds, options.repeats),
    "failover": lambda options: faults.failover(options.failovers),
    "endurance": lambda options: scale.endurance(options.endure_seconds),
    "kills": lambda options: faults.kills(options.rounds),
    "million": lambda options: scale.many_keys(options.keys),
    "members": lambda options: faults.grow_and_shrink(),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--seconds", type=int, default=1, help="of each run of speed")
    parser.add_argument("--repeats", type=int, default=3, help="of each run of speed")
    parser.add_argument("--failovers", type=int, default=21)
    parser.add_argument("--endure-seconds", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=200, help="of kills")
    parser.add_argument("--keys", type=int, default=1_000_000, help="for million")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()!r}; choose from: {', '.join(PARTS)}")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))  # to clean up
    print(describe_machine())
    for part in options.parts or PARTS:
        print(f"\n### {part}\n", flush=True)
        try:
            trio.run(PARTS[part], options)
        except WrongData as error:
            sys.exit(f"{part}: {error}")


if __name__ == "__main__":
    main()
