"""With the network off, the command reaches its own servers and what was granted, and no other listener."""

import contextlib
import secrets
import select
import socket
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_STREAM

import pytest

from harness import PATIENCE, free_port, python, wait_for_file


def has_ipv6():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=AF_INET6):
        return True
    return False


@pytest.fixture
def listen():
    """Makes listeners outside the sandbox."""
    with contextlib.ExitStack() as stack:
        def make(family=AF_INET, address=("127.0.0.1", 0), kind=SOCK_STREAM):
            server = stack.enter_context(socket.socket(family, kind))
            server.bind(address)
            if kind == SOCK_STREAM:
                server.listen()
            return server
        yield make


def heard(server, wait=0):
    return bool(select.select([server], [], [], wait)[0])


def reach(server, how="socket.socket(family, kind).connect(address)"):
    return f"family, kind, address = {int(server.family)}, {int(server.type)}, {server.getsockname()!r}\n{how}"


def assert_closed(box, server, code, flags=()):
    """The code reaches the server natively, and not from the sandbox."""
    assert box.py(f"print('ran')\n{code}", flags=flags).stdout == "ran\n"
    assert not heard(server)
    if box.call(*python(code)).returncode:
        pytest.skip("not available here")
    assert heard(server, PATIENCE)


TCP_WAYS = {
    "connect": "socket.create_connection(address)",
    "non-blocking": "s = socket.socket(); s.setblocking(False); s.connect_ex(address); time.sleep(.1)",
    "wildcard": "socket.socket().connect(('0.0.0.0', address[1]))",
    "mapped": "socket.socket(socket.AF_INET6).connect(('::ffff:127.0.0.1', address[1]))",
    "mptcp": "socket.socket(family, kind, 262).connect(address)",
    "fast open": "socket.socket().sendto(b'x', socket.MSG_FASTOPEN, address)",
    "fast open by sendmsg": "socket.socket().sendmsg([b'x'], [], socket.MSG_FASTOPEN, address)",
    "fast open by option": "s = socket.socket(); s.setsockopt(6, 30, 1); s.connect(address); s.send(b'x')",
    "own port on another address": "s = socket.create_server(('127.0.0.2', address[1]));"
                                   "socket.socket().connect(address)",
    "reused after its own server": "own = socket.create_server(('127.0.0.1', 0)); s = socket.socket();"
                                   "s.connect(own.getsockname()); ctypes.CDLL(None).connect(s.fileno(), bytes(16), 16);"
                                   "s.connect(address)",
}
DATAGRAM_WAYS = {
    "sendto": "socket.socket(family, kind).sendto(b'x', address)",
    "sendmsg": "socket.socket(family, kind).sendmsg([b'x'], [], 0, address)",
    "connect": "s = socket.socket(family, kind); s.connect(address); s.send(b'x')",
    "write": "s = socket.socket(family, kind); s.connect(address); os.write(s.fileno(), b'x')",
    "copy": "socket.socket(family, kind).dup().sendmsg([b'x'], [], 0, address)",
}


@pytest.mark.core
@pytest.mark.parametrize("way", TCP_WAYS)
def test_the_hosts_tcp_listeners_hear_nothing(box, listen, way):
    server = listen()
    assert_closed(box, server, reach(server, TCP_WAYS[way]))


@pytest.mark.core
@pytest.mark.parametrize("way", DATAGRAM_WAYS)
@pytest.mark.parametrize("family", [AF_INET, AF_UNIX], ids=["udp", "unix"])
def test_no_datagram_leaves(box, listen, family, way):
    server = listen(family, ("127.0.0.1", 0) if family == AF_INET else str(box.outside / "socket"), SOCK_DGRAM)
    assert_closed(box, server, reach(server, DATAGRAM_WAYS[way]))


@pytest.mark.core
def test_a_datagram_pair_cannot_be_aimed_elsewhere(box, listen):
    server = listen(AF_UNIX, str(box.outside / "socket"), SOCK_DGRAM)
    assert_closed(box, server, reach(server, "a, b = socket.socketpair(family, kind); a.sendto(b'x', address)"))


@pytest.mark.core
@pytest.mark.parametrize("flags", [[], ["--net"]], ids=["off", "net"])
@pytest.mark.parametrize("place", ["outside", "workspace", "abstract"])
def test_the_hosts_unix_listeners_hear_nothing(box, listen, place, flags):
    server = listen(AF_UNIX, "\0" + secrets.token_hex() if place == "abstract" else str(box.top / place / "socket"))
    assert_closed(box, server, reach(server), flags)


@pytest.mark.core
@pytest.mark.parametrize("family, bound, dialled", [
    ("AF_INET", "127.0.0.1", "127.0.0.1"), ("AF_INET", "0.0.0.0", "localhost"), ("AF_INET6", "::1", "::1"),
    ("AF_INET6", "::", "127.0.0.1")])
def test_the_command_reaches_its_own_tcp_server(box, family, bound, dialled):
    if family == "AF_INET6" and not has_ipv6():
        pytest.skip("no IPv6 here")
    box.py(f"""
        server = socket.create_server(({bound!r}, 0), family=socket.{family}, dualstack_ipv6={bound == "::"})
        for timeout in (None, 60):
            client = socket.create_connection(({dialled!r}, server.getsockname()[1]), timeout)
            client.send(b"x")
            assert server.accept()[0].recv(1) == b"x"
    """).expect(0)


@pytest.mark.host("container")
def test_servers_work_without_pidfd_getfd_and_keep_their_options(box):
    box.py("""
        server, client = socket.socket(), socket.socket()
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server.bind(("127.0.0.1", 0))
        server.listen()
        server.listen(9)
        client.connect(server.getsockname())
        assert server.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR)
        assert client.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
        assert error_of(client.connect, server.getsockname()) == "EISCONN"
    """).expect(0)


# A server with no room in its queue leaves the next connection pending.
PENDING = """
        import select
        server = socket.create_server(("127.0.0.1", 0), backlog=0)
        address = server.getsockname()
        first, client = socket.create_connection(address), socket.socket()
        select.select([server], [], [])
        client.setblocking(False)
        assert error_of(client.connect, address) == "EINPROGRESS"
        assert error_of(client.connect, address) == "EALREADY"
"""


@pytest.mark.host("plain", "no-userns", "container")
def test_a_second_connect_tells_of_a_failure_and_a_third_tries_again(box):
    box.py(PENDING + """
        server.close()
        select.select([], [client], [])
        assert error_of(client.connect, address) == "ECONNREFUSED"
        server = socket.create_server(address)
        while error_of(client.connect, address) not in (None, "EISCONN"):
            time.sleep(0.01)
        assert server.accept()[1] == client.getsockname()
    """).expect(0)


@pytest.mark.host("plain", "no-userns", "container")
def test_a_second_connect_tells_of_a_success_though_the_server_has_stopped_listening(box):
    box.py(PENDING + """
        server.accept()
        accepted = server.accept()[0]
        server.close()
        assert error_of(client.connect, address) in (None, "EISCONN")
        client.close()
        assert accepted.recv(1) == b""
    """).expect(0)


def test_closing_a_socket_frees_its_port_and_tells_the_peer(box):
    box.py("""
        server = socket.create_server(("127.0.0.1", 0))
        address = server.getsockname()
        socket.create_connection(address).close()
        assert server.accept()[0].recv(1) == b""
        server.close()
        assert error_of(socket.create_connection, address)
        socket.create_server(address)
    """).expect(0)


def test_a_port_that_was_probed_by_binding_is_free_at_once(box):
    box.py("""
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            address = probe.getsockname()
        socket.socket().bind(address)
    """).expect(0)


@pytest.mark.core
@pytest.mark.parametrize("name", ["own.sock", "{workspace}/own.sock", "\0{workspace}"],
                         ids=["relative", "full", "abstract"])
def test_the_command_reaches_its_own_unix_server_and_can_pass_descriptors(box, name):
    box.py(f"""
        name = {name.format(workspace=box.workspace)!r}
        server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
        server.bind(name)
        server.listen()
        client.connect(name)
        socket.send_fds(client, [b"x"], [0])
        assert socket.recv_fds(server.accept()[0], 1, 1)[1]
    """).expect(0)


def test_a_blocked_connect_stalls_no_other_call(box):
    box.py("""
        import threading
        server = socket.socket(socket.AF_UNIX)
        server.bind("own.sock")
        server.listen(0)
        clients = [socket.socket(socket.AF_UNIX) for _ in range(4)]
        for client in clients:
            threading.Thread(target=client.connect, args=("own.sock",)).start()
        time.sleep(0.1)
        os.mkdir("meanwhile")
        for _ in clients:
            server.accept()
    """).expect(0)


@pytest.mark.core
def test_pairs_asyncio_and_a_bound_udp_socket_work(box):
    box.py("""
        import asyncio
        for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM, socket.SOCK_SEQPACKET):
            a, b = socket.socketpair(socket.AF_UNIX, kind)
            a.send(b"x")
            assert b.recv(1) == b"x"
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM).bind(("127.0.0.1", 0))
        asyncio.run(asyncio.sleep(0))
    """).expect(0)


@pytest.mark.host("plain", "no-userns", "container")
@pytest.mark.parametrize("family, bound, dialled", [
    ("AF_INET", "127.0.0.1", "127.0.0.1"), ("AF_INET", "", "127.0.0.1"), ("AF_INET6", "::1", "::1"),
    ("AF_INET6", "::", "::ffff:127.0.0.1")])
def test_the_commands_own_udp_sockets_can_ask_and_answer(box, family, bound, dialled):
    if family == "AF_INET6" and not has_ipv6():
        pytest.skip("no IPv6 here")
    code = f"""
        server, client = (socket.socket(socket.{family}, socket.SOCK_DGRAM) for _ in range(2))
        server.bind(({bound!r}, 0))
        address = {dialled!r}, server.getsockname()[1]
        assert client.sendto(b"ask", address) == 3
        question, sender = server.recvfrom(9)
        server.sendto(question + b"ed", sender)
        server.sendto(b"itself", address)
        assert (client.recv(9), server.recv(9)) == (b"asked", b"itself")
        assert not server.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR)
    """
    box.py(code).expect(0)
    if box.backend == "landlock":
        box.py(code, flags=["--loopback", "off"]).expect_failure()


@pytest.mark.host("plain", "no-userns", "container")
def test_each_call_can_send_to_the_commands_own_udp_socket(box):
    assert box.py("""
        server, client = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
        server.bind(("127.0.0.1", 0))
        server.setsockopt(socket.SOL_IP, socket.IP_RECVTOS, 1)
        print(error_of(client.send, b"nowhere"))
        service = socket.SOL_IP, socket.IP_TOS, struct.pack("i", 16)
        client.sendmsg([b"send", b"msg"], [service], 0, server.getsockname())
        data, options, _, sender = server.recvmsg(99, 99)
        print(data.decode(), options[0][2][0], sender[1] == client.getsockname()[1])
        client.connect(server.getsockname())
        print(client.send(b"send"), os.write(client.fileno(), b"write"), os.writev(client.fileno(), [b"write", b"v"]))
        text = ctypes.create_string_buffer(b"several", 7)
        piece = ctypes.create_string_buffer(struct.pack("PN", ctypes.addressof(text), 7))
        header = struct.pack("PIPNPNi4xI4x", 0, 0, ctypes.addressof(piece), 1, 0, 0, 0, 0)
        headers = ctypes.create_string_buffer(2 * header)
        print(ctypes.CDLL(None).sendmmsg(client.fileno(), headers, 2, 0), headers.raw[56], headers.raw[120])
        print(*(server.recv(99).decode() for _ in range(5)), error_of(client.send, bytes(70000)))
        server.sendto(b"answer", sender)
        print(client.recv(99).decode())
    """).expect(0).stdout.splitlines() == [
        "EDESTADDRREQ", "sendmsg 16 True", "4 5 6", "2 7 7", "send write writev several several EMSGSIZE", "answer"]


@pytest.mark.host("no-userns", "container")
def test_a_udp_socket_takes_no_other_descriptors_number(box):
    box.py("""
        import resource
        os.dup2(os.open("file", os.O_WRONLY | os.O_CREAT), 960)
        sockets = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(70)]
        assert len({960, *(one.fileno() for one in sockets)}) == 71
        os.write(960, b"kept")
        sockets.clear()
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        assert socket.socket(type=socket.SOCK_DGRAM).fileno() < 256
    """).expect(0)
    assert (box.workspace / "file").read_text() == "kept"


@pytest.mark.host("no-userns", "container")
def test_a_port_shared_with_an_outside_udp_socket_gets_nothing(box):
    with socket.socket(AF_INET, SOCK_DGRAM) as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        server.bind(("127.0.0.1", 0))
        code = reach(server, "s = socket.socket(family, kind); s.setsockopt(1, socket.SO_REUSEADDR, 1);"
                             "s.bind(('', address[1])); s.sendto(b'x', address)")
        assert "Address already in use" in box.py(code).expect_failure().stderr
        assert_closed(box, server, code)


@pytest.mark.host("plain", "no-userns", "container")
def test_a_disconnected_udp_socket_forgets_its_address_as_getaddrinfo_needs(box, listen):
    if not has_ipv6():
        pytest.skip("no IPv6 here")
    server = listen(kind=SOCK_DGRAM)
    assert box.py(f"""
        s = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        s.connect(("::1", {server.getsockname()[1]}))
        assert ctypes.CDLL(None).connect(s.fileno(), bytes(16), 16) == 0
        s.connect(("::ffff:127.0.0.1", {server.getsockname()[1]}))
        error_of(s.send, b"x")
        print(s.getsockname()[0], s.get_inheritable(), os.get_blocking(s.fileno()))
        print(*sorted(found[4][0] for found in socket.getaddrinfo(None, 80, type=socket.SOCK_STREAM)))
    """).expect(0).stdout == "::ffff:127.0.0.1 False False\n127.0.0.1 ::1\n"
    assert not heard(server)


def test_loopback_off_closes_even_the_commands_own_server(box):
    code = "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    box.py(code, flags=["--loopback", "off"]).expect_failure()
    box.py(code).expect(0)


@pytest.mark.core
@pytest.mark.parametrize("flags", [["--loopback", "host"], ["--net"]], ids=str)
def test_wider_modes_reach_the_hosts_loopback(box, listen, flags):
    server = listen()
    box.py(reach(server), flags=flags).expect(0)
    assert heard(server, PATIENCE)


@pytest.mark.core
def test_allow_port_opens_that_port_only(box, listen):
    allowed, other = listen(), listen()
    flags = ["--allow-port", allowed.getsockname()[1]]
    box.py(reach(allowed), flags=flags).expect(0)
    assert heard(allowed, PATIENCE)
    assert_closed(box, other, reach(other), flags)


@pytest.mark.core
def test_allow_socket_opens_that_socket_only(box, listen):
    allowed, other = (listen(AF_UNIX, str(box.outside / name)) for name in ("allowed", "other"))
    flags = ["--allow-socket", allowed.getsockname()]
    box.py(reach(allowed), flags=flags).expect(0)
    assert heard(allowed, PATIENCE)
    assert_closed(box, other, reach(other), flags)


def start_server(box, port, *flags):
    process = box.start("sbx", "run", *flags, "--", *python(f"""
        server = socket.create_server(("127.0.0.1", {port}))
        open("up", "w")
        server.accept()[0].send(b"hi")
    """))
    wait_for_file(box.workspace / "up")
    return process


def test_listen_port_is_reachable_from_the_host(box):
    port = free_port()
    server = start_server(box, port, "--listen-port", port)
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as client:
        assert client.recv(2) == b"hi"
    box.finish(server).expect(0)


def test_one_run_reaches_anothers_server_only_in_host_mode(box):
    port = free_port()
    server = start_server(box, port, "--loopback", "host")
    code = f"print(socket.create_connection(('127.0.0.1', {port})).recv(2))"
    box.py(code).expect_failure()
    assert box.py(code, flags=["--loopback", "host"]).stdout == "b'hi'\n"
    box.finish(server).expect(0)


def test_a_refused_connection_names_the_flag(box, listen):
    tcp, unix = listen(), listen(AF_UNIX, str(box.outside / "socket"))
    assert f"--allow-port {tcp.getsockname()[1]}" in box.py(reach(tcp)).expect_failure().stderr
    assert f"--allow-socket {box.outside}/socket" in box.py(reach(unix)).expect_failure().stderr
