"""Domains, forwards, the user's own proxy, and the proxy's life."""

import base64
import json
import os
import select
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import descendants, process_name, process_state, python, wait_until
from internet import OTHER, PRIVATE, WEB

API = ["--allow-domain", "**.api.test"]
STATUS = ["curl", "-s", "-o", "/dev/null", "-w", "%{http_code}"]
WAYS = {"http": [], "connect": ["-p"], "socks": ["-x", "socks5h://127.0.0.1:61080"]}


def proxies_of(process):
    return [pid for pid in descendants(process.pid) if process_name(pid) == "sbx-proxy"]


@pytest.mark.parametrize("way", WAYS)
def test_only_an_allowed_domain_is_reached(box, internet, way):
    internet.serve(port=80)
    other = internet.serve(port=80, address=OTHER)
    assert box.run("curl", "-sf", *WAYS[way], "www.api.test", flags=API).expect(0).stdout == "hello\n"
    refused = box.run("curl", "-sf", *WAYS[way], "other.test", flags=API).expect_failure()
    assert "denied connect other.test:80" in refused.stderr and "--allow-domain other.test" in refused.stderr
    box.run("curl", "-sf", "--noproxy", "*", OTHER, flags=API).expect_failure()
    assert other.contacts == 0


def test_the_dev_profile_names_the_domain_to_allow(box, internet):
    text = box.run("curl", "-si", "api.test", flags=["-p", "dev"]).expect(0).stdout
    assert text.startswith("HTTP/1.1 403") and text.endswith("allow with --allow-domain api.test\n")


@pytest.mark.once
@pytest.mark.parametrize("name, address", [("inward.api.test", "127.0.0.1"), ("private.api.test", PRIVATE)])
def test_a_name_for_an_inner_address_needs_that_address_listed(box, internet, name, address):
    inner = internet.serve(port=80, address=address)
    assert f"--allow-domain {address}:80" in box.run("curl", "-sf", name, flags=API).expect_failure().stderr
    assert inner.contacts == 0
    box.run("curl", "-sf", name, flags=[*API, "--allow-domain", f"{address}:80"]).expect(0)


@pytest.mark.once
def test_of_mixed_addresses_only_the_public_one_is_dialled(box, internet):
    inner, outer = internet.serve(port=80, address="127.0.0.1"), internet.serve(port=80)
    box.run("curl", "-sf", "mixed.api.test", flags=API).expect(0)
    assert (inner.contacts, outer.contacts) == (0, 1)


def test_a_refused_name_is_never_looked_up_and_a_slow_one_holds_up_no_other(box, internet):
    internet.serve(port=80)
    with internet.socket(socket.SOCK_DGRAM) as silent_resolver:
        silent_resolver.bind(("127.0.0.1", 53))
        box.sh("curl -s unlisted.test; ! getent hosts unlisted.test", flags=API).expect(0)
        assert not select.select([silent_resolver], [], [], 0)[0]
        run = box.start("sbx", "run", *API, "sh", "-c", "curl -s slow.api.test & read _; curl -sf api.test",
                        stdin=subprocess.PIPE, env={"RES_OPTIONS": "timeout:30"})
        silent_resolver.settimeout(60)
        assert b"\4slow\3api\4test" in silent_resolver.recv(512)
        assert box.finish(run, "\n").expect(0).stdout == "hello\n"


def test_own_servers_are_reached_directly(box, internet):
    box.sh("""
        python3 -um http.server -b 127.0.0.1 8000 > /dev/null 2>&1 &
        curl -sf --retry 20 --retry-connrefused --retry-delay 1 localhost:8000/README
        curl -sf 127.0.0.1:8000/README""", flags=API).expect(0)


def test_a_forward_brings_one_service_to_loopback(box, internet):
    internet.serve(port=5432, address=PRIVATE)
    neighbour = internet.serve(port=5433, address=PRIVATE)
    flags = box.profile('network.allow_ports = ["db.test:5432"]')
    assert box.run("curl", "-sf", "localhost:5432", flags=flags).expect(0).stdout == "hello\n"
    box.run("curl", "-sf", "localhost:5433", flags=flags).expect_failure()
    assert neighbour.contacts == 0


@pytest.mark.once
def test_a_denied_domain_is_not_forwarded_to(box, internet):
    service = internet.serve(port=5432, address=PRIVATE)
    for denied, contacts in (("db.test", 0), ("other.test", 1)):
        flags = box.profile(f'network = {{allow_ports = ["db.test:5432"], deny_domains = ["{denied}"]}}')
        shown = box.sh("curl -sf localhost:5432 || echo refused", flags=flags).expect(0).stdout
        assert shown == ("hello\n" if contacts else "refused\n")
        assert service.contacts == contacts


def test_the_proxy_starts_late_serves_nobody_else_and_ends_with_the_run(box, internet):
    internet.serve(port=80)
    run = box.start("sbx", "run", *API, "sh", "-c", "echo; read _; curl -sf api.test; read _", stdin=subprocess.PIPE)
    run.stdout.readline()
    assert proxies_of(run) == []
    print(file=run.stdin, flush=True)
    assert run.stdout.readline() == "hello\n"
    [proxy] = proxies_of(run)
    status = Path(f"/proc/{proxy}/status").read_text()
    assert "NoNewPrivs:\t1" in status and "Seccomp:\t2" in status and "CapPrm:\t0000000000000000" in status
    with internet.socket() as stranger, pytest.raises(ConnectionRefusedError):
        stranger.connect(("127.0.0.1", 61080))
    run.kill()
    wait_until(lambda: process_state(proxy) in "ZX", "the proxy's end")


def test_a_kept_background_job_keeps_the_proxy(box, internet):
    web = internet.serve(port=80)
    box.sh("curl -sf api.test; (until [ -e go ]; do sleep .05; done; curl -sf api.test) > /dev/null 2>&1 &",
           flags=[*API, "--background", "keep"]).expect(0)
    (box.workspace / "go").touch()
    wait_until(lambda: len(web.requests) == 2, "the second request")
    wait_until(lambda: box.running() == [internet.holder.pid], "the end of the sandbox")


def test_connections_wait_for_a_busy_proxy_without_holding_up_the_command(box, internet):
    code = """
        def ask():
            client = socket.create_connection(("127.0.0.1", 61080))
            client.sendall(b"GET / HTTP/1.1\\r\\n\\r\\n")
            return client
        print(ask().recv(12).decode(), flush=True)
        input()
        clients = [ask() for _ in range(500)]
        print("connected", flush=True)
        assert all(client.recv(12) == b"HTTP/1.1 404" for client in clients)"""
    run = box.start("sbx", "run", *API, *python(code), stdin=subprocess.PIPE)
    assert run.stdout.readline() == "HTTP/1.1 404\n"
    [proxy] = proxies_of(run)
    os.kill(proxy, signal.SIGSTOP)
    print(file=run.stdin, flush=True)
    assert run.stdout.readline() == "connected\n"
    os.kill(proxy, signal.SIGCONT)
    box.finish(run).expect(0)


def test_the_network_is_closed_once_the_proxy_has_died(box, internet):
    web = internet.serve(port=80)
    text = f"curl -sf api.test; read _; curl -sf api.test || curl -sf --noproxy '*' {WEB}"
    run = box.start("sbx", "run", *API, "sh", "-c", text, stdin=subprocess.PIPE)
    assert run.stdout.readline() == "hello\n"
    os.kill(proxies_of(run)[0], signal.SIGKILL)
    assert "the proxy has ended" in box.finish(run, "\n").expect_failure().stderr
    assert web.contacts == 1


@pytest.mark.once
def test_every_denial_of_a_burst_is_reported(box, internet):
    code = """
        clients = [socket.create_connection(("127.0.0.1", 61080)) for _ in range(400)]
        for client in clients: client.sendall(b"GET http://other.test/ HTTP/1.1\\r\\n\\r\\n")
        assert all(client.recv(12) == b"HTTP/1.1 403" for client in clients)"""
    box.run(*python(code), flags=[*API, "--report", box.top / "report"]).expect(0)
    denials = json.loads((box.top / "report").read_text())["denials"]
    assert [denial["count"] for denial in denials if denial["target"] == "other.test:80"] == [400]


def splice(client, internet, port):
    with internet.socket() as server:
        server.connect((WEB, port))
        while True:
            source = select.select([client, server], [], [])[0][0]
            if not (data := source.recv(65536)):
                return
            (server if source is client else client).sendall(data)


@pytest.mark.once
class TestTheUsersOwnProxy:
    SECRET = '[[secret]]\nenv = "TOKEN"\ndomains = ["api.test"]'

    def http_parent(self, internet, **keywords):
        def answer(handler):
            if handler.headers["Proxy-Authorization"] != "Basic " + base64.b64encode(b"me:p@ss").decode():
                return handler.reply(b"", 407)
            if handler.command != "CONNECT":
                return handler.reply(b"from the parent\n")
            handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            handler.close_connection = True
            splice(handler.connection, internet, 443)
        return internet.serve(answer, port=3128, address=PRIVATE, **keywords)

    @pytest.mark.parametrize("scheme", ["http", "https"])
    def test_carries_requests_tunnels_and_secrets(self, box, internet, scheme):
        web, parent = internet.serve(), self.http_parent(internet, tls=scheme == "https")
        url = f"{scheme}://me:p%40ss@parent.test:3128"
        done = box.sh("""
            curl -sf known-only-there.api.test/x; curl -sf https://www.api.test
            curl -sf -H "Key: $TOKEN" https://api.test; curl -s other.test inward.api.test; env""",
                      flags=[*box.profile(self.SECRET), *API],
                      env={"http_proxy": url, "HTTPS_PROXY": url, "TOKEN": "the real token"}).expect(0)
        assert done.stdout.startswith("from the parent\nhello\nhello\n") and "p%40ss" not in done.stdout
        assert [request.path for request in parent.requests] == [
            "http://known-only-there.api.test/x", "www.api.test:443", "api.test:443"]
        assert web.requests[1].headers["Key"] == "the real token"

    def test_is_not_left_to_choose_among_mixed_addresses(self, box, internet):
        parent, env = self.http_parent(internet), {"http_proxy": "http://me:p%40ss@parent.test:3128"}
        assert box.run(*STATUS, "mixed.api.test", flags=API, env=env).stdout == "403" and parent.contacts == 0
        assert box.run(*STATUS, "www.api.test", flags=API, env=env).stdout == "200"

    def test_may_speak_socks(self, box, internet):
        def parent(client, *_):
            for expected, reply in [(b"\5\1\2", b"\5\2"), (b"\1\2me\2pw", b"\1\0"),
                                    (b"\5\1\0\3\x08api.test\1\xbb", b"\5\0\0\1" + bytes(6))]:
                client.sendall(reply if client.recv(99) == expected else b"\5\xff")
            splice(client, internet, 443)
        internet.serve()
        socks = internet.serve(port=1080, address=PRIVATE, handler=parent)
        box.run("curl", "-sf", "https://api.test", flags=API, env={"ALL_PROXY": "socks5://me:pw@parent.test"}).expect(0)
        assert socks.contacts == 1

    def test_is_gone_round_only_where_no_proxy_says_so(self, box, internet):
        web, _ = internet.serve(port=80), self.http_parent(internet)
        for url in ("http://me:wrong@parent.test:3128", "parent.test:9", "gopher://me:wrong@parent.test"):
            done = box.run("curl", "-si", "api.test", flags=API, env={"http_proxy": url})
            assert done.stdout.startswith("HTTP/1.1 502") and "wrong" not in done.stdout + done.stderr
        assert web.contacts == 0
        env = {"http_proxy": "parent.test:9", "no_proxy": ".api.test"}
        assert box.run(*STATUS, "api.test", flags=API, env=env).stdout == "200"
