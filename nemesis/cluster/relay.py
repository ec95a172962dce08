"""The process that stands between a local cluster's nodes, and cuts what its layout says to.

Nodes advertise their fronts here, so a member that joins later is behind it like any other.
"""

import sys
from functools import partial
from pathlib import Path
from random import Random

import trio

from raftlab.nemesis.cluster.layout import LAYOUT, RELAY_REVISION, Layout
from raftlab.transport.network import Network
from raftlab.transport.tcp.address import split_address
from raftlab.transport.tcp.proxy import Proxy

POLL_SECONDS = 0.05


async def relay(folder: Path) -> None:
    """Follows the layout, and says how far it has got, for as long as there is one."""
    proxy, revision = Proxy(Network(Random(0))), -1
    fronted: set[str] = set()
    async with trio.open_nursery() as nursery:
        while (folder / LAYOUT).exists():
            layout = Layout.load(folder)
            if layout.revision != revision:
                for name, member in layout.current().items():
                    if name not in fronted:
                        fronted.add(name)
                        host, port = split_address(member.advertised)
                        [listener] = await trio.open_tcp_listeners(port, host=host)
                        nursery.start_soon(
                            proxy.serve, listener, name, partial(str, member.address)
                        )
                proxy.network.partition(layout.cut_links())
                revision = layout.revision
                (folder / RELAY_REVISION).write_text(str(revision))
            await trio.sleep(POLL_SECONDS)
        nursery.cancel_scope.cancel()


if __name__ == "__main__":
    try:
        trio.run(relay, Path(sys.argv[1]))
    except* OSError as group:
        print(f"raftlab: cannot listen: {group.exceptions[0]}", file=sys.stderr)
