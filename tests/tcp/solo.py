"""An outside system of one process that keeps a register in memory, and adapters for it."""

import json
import socket
import socketserver
import sys

VALUES = {}


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        name, key, *value = json.loads(self.rfile.readline())
        if name == "put":
            VALUES[key] = value[0]
        self.wfile.write(json.dumps(VALUES.get(key)).encode())


def perform(site, command):
    host, port = site.client_address.split(":")
    with socket.create_connection((host, port), site.timeout_seconds) as connection:
        connection.sendall(json.dumps(command).encode() + b"\n")
        if not (answer := connection.recv(4096)):
            raise ConnectionResetError
    return json.loads(answer)


if __name__ == "__main__":
    socketserver.TCPServer.allow_reuse_address = True
    socketserver.TCPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
else:
    import attrs

    import raftlab

    SOLO = raftlab.OutsideSystem(
        name="solo",
        start=lambda site: [sys.executable, "-S", __file__, site.client_address.split(":")[1]],
        perform=perform,
        workloads={"register": raftlab.Register(["put"])},
        sizes=(1,),
        beat_us=100_000,
    )
    STILLBORN = attrs.evolve(SOLO, start=lambda site: [sys.executable, "-c", "exit('bad flag')"])
    UNSPLIT = attrs.evolve(SOLO, start=lambda site: "mystore --quiet")
    MISDIALLED = attrs.evolve(SOLO, perform=lambda site, command: socket.close(-1))
    OPAQUE = attrs.evolve(SOLO, perform=lambda site, command: object())
    CLUMSY = attrs.evolve(SOLO, perform=lambda site, command: {}[command[0]])
