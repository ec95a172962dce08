"""Three etcd processes on loopback with default settings, driven over gRPC by h2load."""

import http.client
import json
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from benching import scratch_folder

from raftlab.nemesis.cluster.layout import free_address
from store_bench.rig import VALUE, WrongData, key_of


class Etcd:
    def __init__(self, folder: Path, addresses: list[str]) -> None:
        self.folder, self.addresses = folder, addresses

    def leader(self) -> tuple[str, dict[str, Any]]:
        """Its address and status."""
        for _ in range(300):
            for address in self.addresses:
                with suppress(OSError):
                    status = _status(address)
                    if "leader" in status and status["leader"] == status["header"]["member_id"]:
                        return address, status
            time.sleep(0.1)
        raise TimeoutError("etcd elected no leader")

    def drive(self, method: str, outstanding: int, *duration: str) -> list[float]:
        """The seconds that each `Put`, or each `Range` (linearizable by default), took."""
        body, log = self.folder / "body", self.folder / "requests"
        fields = [key_of(0), VALUE] if method == "Put" else [key_of(0)]
        message = b"".join(
            bytes([number << 3 | 2, len(text)]) + text.encode()
            for number, text in enumerate(fields, 1)
        )
        body.write_bytes(b"\0" + len(message).to_bytes(4) + message)
        log.unlink(missing_ok=True)
        address, before = self.leader()
        command = ["h2load", "-c1", f"-m{outstanding}", *duration, f"-d{body}", f"--log-file={log}"]
        command += ["-Hcontent-type: application/grpc", "-Hte: trailers"]
        command.append(f"http://{address}/etcdserverpb.KV/{method}")
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        rows = [line.split("\t") for line in log.read_text().splitlines()]
        seconds = [int(row[2]) / 1e6 for row in rows if row[1] == "200"]
        # gRPC reports errors under status 200 too, so look for the work itself.
        if method == "Put":
            done = int(self.leader()[1]["header"]["revision"]) - int(before["header"]["revision"])
        else:
            done = int(re.findall(r"\((\d+)\) data", report)[0]) // len(VALUE)
        if not 0 < len(seconds) <= done:
            raise WrongData(f"etcd answered {len(seconds)} requests, but carried out {done}")
        return seconds


def _status(address: str) -> dict[str, Any]:
    with closing(http.client.HTTPConnection(address, timeout=5)) as connection:
        connection.request("POST", "/v3/maintenance/status", "{}")
        return dict(json.load(connection.getresponse()))


@contextmanager
def three_etcds() -> Iterator[Etcd]:
    addresses: list[str] = []
    for _ in range(6):
        addresses.append(free_address(addresses))
    clients, peers = addresses[:3], addresses[3:]
    founders = ",".join(f"e{number}=http://{peer}" for number, peer in enumerate(peers))
    with scratch_folder() as folder, ExitStack() as stack:
        for number, (client, peer) in enumerate(zip(clients, peers, strict=True)):
            command = ["etcd", f"--name=e{number}", f"--data-dir={folder}/e{number}"]
            command += [f"--{flag}-client-urls=http://{client}" for flag in ("listen", "advertise")]
            command += [
                f"--{flag}-peer-urls=http://{peer}" for flag in ("listen", "initial-advertise")
            ]
            command.append(f"--initial-cluster={founders}")
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        yield Etcd(Path(folder), clients)
