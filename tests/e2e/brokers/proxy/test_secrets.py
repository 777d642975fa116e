"""Secrets that the command uses and never holds."""

import os
import threading

import pytest
from harness import PATIENCE
from internet import OTHER, WEB

REAL = "real-secret-0123456789"
TLS = """
import http.client, ssl
token = os.environ["TOKEN"]
def connect():
    connection = http.client.HTTPSConnection("127.0.0.1", 61080)
    connection.set_tunnel("api.test")
    return connection
"""
ROUTE = """
[[route]]
prefix = "/tracker"
upstream = "https://api.test/v3"
header = "Authorization"
value = "Bearer ${TOKEN}"
"""


@pytest.fixture
def masked(box):
    box.env["TOKEN"] = REAL
    return box.profile("""
        extends = "workspace-write"
        network.allow_domains = ["second.test"]
        secret = [{env = "TOKEN", domains = ["**.api.test", "198.51.100.8"], body = true}]""")


def script(code):
    return TLS + "if True:" + code


def test_only_its_host_gets_the_secret_and_only_over_tls(box, internet, masked):
    secure, plain = internet.serve(), internet.serve(port=80)
    done = box.sh("""
        for target in https://{api.test,198.51.100.8,second.test} api.test '-p api.test'; do
          curl -sf -H "Key: $TOKEN" -d "$TOKEN" $target > /dev/null
        done
        curl -sf -x socks5h://127.0.0.1:61080 -H "Key: $TOKEN" -d "$TOKEN" https://api.test > /dev/null
        printf %s "$TOKEN" """, flags=masked).expect(0)
    stand_in = done.stdout
    assert stand_in != REAL
    assert [(request.headers["Key"], request.body.decode()) for request in secure.requests + plain.requests] == [
        (value, value) for value in (REAL, REAL, stand_in, REAL, stand_in, stand_in)]


def test_neither_the_secret_nor_a_key_is_within_reach_or_on_record(box, internet, masked):
    internet.serve()
    done = box.sh("""
        curl -sf -H "Key: $TOKEN" https://api.test; env
        monitor=$(cut -d ' ' -f 4 /proc/$PPID/stat)  # only this run's processes: other tests use the same secret
        for pid in $monitor $(pgrep -P $monitor) $$; do cat /proc/$pid/{environ,cmdline} || true; done
        cat "${SSL_CERT_FILE%/*}"/*.pem || true""",
                  flags=[*masked, "--report", box.top / "report"]).expect(0)
    records = [path.read_text() for path in (box.top / "report", *box.home.glob(".local/state/sbx/log*"))]
    assert "BEGIN CERTIFICATE" in done.stdout and "PRIVATE KEY" not in done.stdout
    assert REAL not in done.stdout + done.stderr + "".join(records)


@pytest.mark.once
class TestOnce:
    @pytest.mark.parametrize("value", [None, "", "two\nlines"])
    def test_an_unusable_secret_refuses_the_run(self, box, masked, value):
        refused = box.run("touch", "ran", flags=masked, env={"TOKEN": value}).expect(125)
        assert "TOKEN" in refused.stderr and "lines" not in refused.stderr
        assert not (box.workspace / "ran").exists()

    def test_other_hosts_keep_their_own_certificate(self, box, internet, masked):
        internet.serve()
        box.run("curl", "-sf", "--cacert", internet.root, "https://second.test", flags=masked).expect(0)
        box.run("curl", "-sf", "--cacert", internet.root, "https://api.test", flags=masked).expect(60)

    def test_a_server_that_cannot_prove_its_name_hears_no_request(self, box, internet, masked):
        web = internet.serve()
        for host, env in (("misnamed.api.test", {}), ("api.test", {"SSL_CERT_FILE": None})):
            refused = box.sh(f'curl -sfk -H "Key: $TOKEN" https://{host}', flags=masked, env=env).expect(22)
            assert "certificate is not trusted" in refused.stderr
        assert web.requests == []
        assert "SSL_CERT_FILE" in box.run("true", flags=masked, env={"SSL_CERT_FILE": "missing"}).expect(125).stderr

    def test_nor_does_one_that_cannot_prove_its_address(self, box, internet):
        flags = box.profile(f'secret = [{{env = "TOKEN", domains = ["{WEB}", "{OTHER}"]}}]')
        for address, status, requests in ((OTHER, 22, 0), (WEB, 0, 1)):
            web = internet.serve(address=address)
            box.run("curl", "-sf", f"https://{address}", flags=flags, env={"TOKEN": REAL}).expect(status)
            assert len(web.requests) == requests

    def test_the_command_cannot_change_whom_the_proxy_trusts(self, box, internet, masked):
        web = internet.serve()
        (box.workspace / "roots").touch()
        box.sh(f"cat {internet.root} > roots; curl -sf https://api.test", flags=masked,
               env={"SSL_CERT_FILE": box.workspace / "roots"}).expect(22)
        assert web.requests == []

    def test_an_echo_is_masked(self, box, internet, masked):
        internet.serve(lambda handler: handler.reply(handler.body, headers={"Echo": handler.headers["Key"]}))
        box.py(script("""
            connection = connect()
            body = (token + "é").encode() * 100_000
            connection.request("POST", "/", body, {"Key": token})
            response = connection.getresponse()
            assert response.headers["Echo"] == token and response.read() == body"""), flags=masked).expect(0)

    @pytest.mark.parametrize("real", [REAL, "short"])
    def test_bodies_of_either_framing_share_one_connection(self, box, internet, masked, real):
        web = internet.serve()
        box.py(script("""
            connection = connect()
            for body in (f"a{token}b".encode(), (letter.encode() for letter in f"a{token}b")):
                connection.request("POST", "/", body)
                assert connection.getresponse().read() == b"hello\\n" """), flags=masked, env={"TOKEN": real}).expect(0)
        assert [request.body.decode() for request in web.requests] == [f"a{real}b"] * 2
        assert web.contacts == 1

    @pytest.mark.parametrize("piece", ["data: one\n\n", "no end of line"])
    def test_a_reply_streams(self, box, internet, masked, piece):
        seen = threading.Event()

        def answer(handler):
            if handler.path == "/seen":
                seen.set()
                return handler.reply(b"")
            handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" + piece.encode())
            handler.wfile.write(b"rest" if seen.wait(PATIENCE) else b"")
            handler.close_connection = True
        internet.serve(answer)
        box.py(script("""
            first, second = connect(), connect()
            first.request("GET", "/")
            response = first.getresponse()
            assert response.read(len(args[0])) == args[0].encode()
            second.request("GET", "/seen")
            assert response.read() == b"rest" """), piece, flags=masked).expect(0)

    def test_a_websocket_carries_bytes_both_ways(self, box, internet, masked):
        def answer(handler):
            handler.wfile.write(b"HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\nfirst")
            while data := handler.rfile.read1():
                handler.wfile.write(data)
            handler.close_connection = True
        web = internet.serve(answer)
        box.py(script("""
            connection = connect()
            connection.request("GET", "/", headers={"Connection": "Upgrade", "Upgrade": "websocket", "Key": token})
            reader = connection.sock.makefile("rb")
            assert b"Upgrade: websocket\\r\\n" in list(iter(reader.readline, b"\\r\\n")) and reader.read(5) == b"first"
            for _ in range(20):
                connection.sock.sendall(data := os.urandom(50_000))
                assert reader.read(len(data)) == data"""), flags=masked).expect(0)
        assert (web.requests[0].headers["Key"], web.requests[0].headers["Upgrade"]) == (REAL, "websocket")

    def test_a_server_that_speaks_first_is_tunnelled(self, box, internet, masked):
        internet.serve(port=22, handler=lambda client, *_: client.sendall(b"SSH-2.0\n"))
        box.py("""
            client = socket.create_connection(("127.0.0.1", 61080))
            client.sendall(b"CONNECT api.test:22 HTTP/1.0\\r\\n\\r\\n")
            assert client.makefile("rb").read().endswith(b"\\r\\n\\r\\nSSH-2.0\\n")""", flags=masked).expect(0)

    def test_a_large_body_arrives_whole_at_a_slow_reader(self, box, internet, masked):
        internet.serve(lambda handler: handler.reply(handler.body))
        (box.workspace / "sent").write_bytes(os.urandom(30 << 20))
        box.sh("for host in api second; do curl -sfT sent https://$host.test/x | dd bs=64 | cmp - sent; done",
               flags=masked).expect(0)


def test_a_route_adds_its_header_for_the_holder_of_the_token(box, internet):
    web = internet.serve(lambda handler: handler.reply(handler.headers["Authorization"].encode()))
    done = box.sh("""
        ask() { curl -s -w ' %{http_code}\n' --path-as-is "${@:2}" "$SBX_BROKER_URL$1" | tail -n 1; }
        auth="X-Broker-Auth: $SBX_BROKER_TOKEN"
        ask '/tracker/x?y=1' -H "$auth"; ask /tracker/x; ask /tracker/x -H "$auth" -X DELETE
        ask /tracker/../x -H "$auth"; test -z "${TOKEN+set}"; ! curl -sf https://api.test""",
                  flags=box.profile(ROUTE), env={"TOKEN": REAL}).expect(0)
    assert [line.split()[-1] for line in done.stdout.splitlines()] == ["200", "401", "405", "403"]
    assert REAL not in done.stdout
    [request] = web.requests
    assert (request.path, request.headers["Authorization"]) == ("/v3/x?y=1", f"Bearer {REAL}")
    assert "X-Broker-Auth" not in request.headers
