"""etcd as an outside system, spoken to through the JSON gateway of its version 3 API."""

import json
from base64 import b64decode, b64encode
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any

from raftlab.nemesis.outside.system import OutsideSystem, Site
from raftlab.nemesis.workloads import Command, KeyValue, Register

ELECTION_MS = 300


def start(site: Site) -> list[str]:
    founders = ",".join(f"{name}=http://{address}" for name, address in site.peers.items())
    return [
        "etcd",
        f"--name={site.name}",
        f"--data-dir={site.data}",
        f"--listen-client-urls=http://{site.client_address}",
        f"--advertise-client-urls=http://{site.client_address}",
        f"--listen-peer-urls=http://{site.peer_address}",
        f"--initial-advertise-peer-urls=http://{site.peers[site.name]}",
        f"--initial-cluster={founders}",  # ignored once the node has data
        f"--election-timeout={ELECTION_MS}",
        f"--heartbeat-interval={ELECTION_MS // 10}",
    ]


def perform(site: Site, command: Command) -> Any:
    name, *arguments = command
    key, *values = map(_encode, arguments)
    if name == "get":
        query = {"key": key, "serializable": site.options["serializable"]}
        found = _call(site, "kv/range", query).get("kvs")
        return json.loads(b64decode(found[0]["value"])) if found else None
    if name == "delete":
        return _call(site, "kv/deleterange", {"key": key})
    put = {"key": key, "value": values[-1]}
    if name == "put":
        return _call(site, "kv/put", put)
    absent = arguments[1] is None
    test = (
        {"target": "VERSION", "version": 0} if absent else {"target": "VALUE", "value": values[0]}
    )
    swap = {"compare": [{"key": key, "result": "EQUAL", **test}], "success": [{"requestPut": put}]}
    return _call(site, "kv/txn", swap).get("succeeded", False)  # the gateway leaves out a false


def leads(site: Site) -> bool:
    status = _call(site, "maintenance/status", {})
    return bool(status.get("leader") == status["header"]["member_id"])


def _encode(value: object) -> str:
    return b64encode(json.dumps(value).encode()).decode()


def _call(site: Site, method: str, request: object) -> Any:
    with closing(HTTPConnection(site.client_address, timeout=site.timeout_seconds)) as connection:
        try:
            connection.request("POST", f"/v3/{method}", json.dumps(request))
            response = connection.getresponse()
            body = response.read()
        except HTTPException as error:
            raise ConnectionError(f"the answer was cut off: {error!r}") from None
    if response.status != 200:
        raise OSError(body.decode(errors="replace").strip())  # a write may still take effect
    return json.loads(body)


PROTOCOL = OutsideSystem(
    name="etcd",
    start=start,
    perform=perform,
    leads=leads,
    workloads={"register": Register(), "kv": KeyValue(("put", "put", "cas", "delete"))},
    options=lambda random, nodes: {"serializable": False},
)
