"""What the proxy costs in time and in memory. The servers run here, on loopback."""

import contextlib
import resource
import socket
import ssl
import threading
from collections.abc import Iterator

from benchmarks.bench import PYTHON, Bench, Command
from benchmarks.footprint import Watched
from benchmarks.sandboxes import NATIVE, under_sbx

CONNECTIONS = 500
CLIENT = """
import os, resource, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, 2 * resource.getrlimit(resource.RLIMIT_NOFILE)[1:])
block = bytearray(1 << 20)
def skip_head(client):
    head = b""
    while not head.endswith(b"\\r\\n\\r\\n"):
        head += client.recv(1) or sys.exit("no response")
    assert head.startswith(b"HTTP/1.1 200"), head
def connect(port, tls=None):
    client = socket.create_connection(("127.0.0.1", 61080 if "http_proxy" in os.environ else port))
    if "http_proxy" in os.environ:
        client.sendall(b"CONNECT 127.0.0.1:%d HTTP/1.1\\r\\n\\r\\n" % port)
        skip_head(client)
    return tls.wrap_socket(client, server_hostname="127.0.0.1") if tls else client
def download(clients, size):
    for client in clients:
        client.sendall(b"GET /%d HTTP/1.1\\r\\n\\r\\n" % size)
    for client in clients:
        skip_head(client)
        left = size
        while left:
            left -= client.recv_into(block) or sys.exit("cut short")
"""


@contextlib.contextmanager
def serving(tls: ssl.SSLContext | None = None) -> Iterator[int]:
    """Gives the port of a server that answers GET /N with N bytes."""
    block = memoryview(bytes(1 << 20))

    def answer(plain: socket.socket) -> None:
        with contextlib.suppress(OSError), tls.wrap_socket(plain, server_side=True) if tls else plain as client:
            while request := client.recv(4096):
                size = int(request.split()[1][1:])
                client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size)
                for sent in range(0, size, len(block)):
                    client.sendall(block[:size - sent])

    def accept() -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=answer, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield listener.getsockname()[1]
        finally:
            listener.shutdown(socket.SHUT_RDWR)


def tunnel(bench: Bench) -> None:
    """a download through the proxy's tunnel, against a direct one"""
    size = bench.sized(1024)
    title = f"Download {size:,} MiB through a tunnel"
    with serving() as port:
        argv = [*PYTHON, f"{CLIENT}download([connect({port})], {size << 20})"]
        ours = under_sbx(bench, ["--allow-domain", f"127.0.0.1:{port}"], *argv)
        timings = bench.compare(title, {NATIVE: Command(argv)} | ours, rounds=5)
    bench.report.show_ratios(title, timings)
    for name in ours:
        bench.report.target(f"{title} ({name})", timings[name].against(timings[NATIVE]), 1.5)


def watch_connections(bench: Bench, kind: str, port: int, flags: list[str], tls: str) -> None:
    size = bench.sized(1024)
    code = (f"{CLIENT}import ssl\ntls = {tls}\nclients = [connect({port}, tls) for _ in range({CONNECTIONS})]\n"
            f"download(clients, 1 << 18)\npause()\ndownload(clients[:1], {size << 20})\npause()")
    with Watched(bench, flags, code) as run:
        before, after = run.look(), run.look()
    bench.report.target(f"Peak memory with {CONNECTIONS} {kind} connections", before.peak, 64, unit=" MiB")
    bench.report.target(f"Memory growth over a {kind} body of {size:,} MiB", after.peak - before.peak, 1, unit=" MiB")


def proxy_memory(bench: Bench) -> None:
    """memory of sbx's processes with 500 connections through the proxy, and over one large body"""
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with serving() as port:
        watch_connections(bench, "tunnelled", port, ["--allow-domain", f"127.0.0.1:{port}"], "None")

    bench.shell("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench "
                "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out root.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(bench.workspace / "root.pem", bench.workspace / "key.pem")
    plain_env = bench.env
    bench.env = plain_env | {"BENCH_TOKEN": "a secret of the usual length", "SSL_CERT_FILE": "root.pem"}
    try:
        with serving(tls) as port:
            profile = bench.top / "secret.toml"
            profile.write_text('extends = "workspace-write"\n'
                               f'secret = [{{env = "BENCH_TOKEN", domains = ["127.0.0.1:{port}"]}}]\n')
            watch_connections(bench, "decrypted", port, ["-p", str(profile)], "ssl.create_default_context()")
    finally:
        bench.env = plain_env


MEASURES = {"tunnel": tunnel, "proxy-memory": proxy_memory}
