"""Data on a connected socket should never pass through sbx."""

from benchmarks.bench import PYTHON, Bench
from benchmarks.sandboxes import NATIVE, SUPERVISED, under_each

TRANSFER = """
import os, socket, sys
mebibytes, block = int(sys.argv[1]), bytearray(1 << 20)
server = socket.create_server(("127.0.0.1", 0))
if os.fork() == 0:
    with socket.create_connection(server.getsockname()) as client:
        for _ in range(mebibytes):
            client.sendall(block)
    os._exit(0)
peer, total = server.accept()[0], 0
while count := peer.recv_into(block):
    total += count
assert total == mebibytes << 20
"""


def loopback(bench: Bench) -> None:
    """throughput to the command's own server"""
    size = bench.sized(4096)
    title = f"Send {size:,} MiB over loopback"
    commands = under_each(bench, *PYTHON, TRANSFER, str(size), only=(NATIVE, *SUPERVISED))
    timings = bench.compare(title, commands, rounds=15)
    for name in SUPERVISED:
        if name in timings:
            bench.report.target(f"{title} ({name})", timings[name].against(timings[NATIVE]), 1.05)


MEASURES = {"loopback": loopback}
