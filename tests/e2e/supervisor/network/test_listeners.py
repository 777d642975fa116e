"""Whose a listener is, and where the command's own can be reached from."""

import errno
import os
import socket
import struct
import subprocess

import pytest

from harness import PATIENCE, python
from hook.test_hook import hooked
from hook.test_hook_sharing import command
from supervisor.test_indirect_access import run_in_new
from supervisor.network.test_local_network import has_ipv6, heard

SO_COOKIE = 57


def has_socket_diagnostics():
    by_family, request_dump, listening = 20, 0x301, 1 << 10
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 4) as kernel:
            kernel.send(struct.pack("IHHIIBBxxI48x", 72, by_family, request_dump, 0, 0, socket.AF_INET,
                                    socket.IPPROTO_TCP, listening))
            return struct.unpack_from("IH", kernel.recv(8192))[1] == by_family
    except OSError:
        return False


def in_own_network(box, code, *flags):
    """Runs code on the Landlock path, on a host that has loopback and one more address."""
    if not box.host.abi:
        pytest.skip("needs Landlock")
    setup = """ip link set lo up; ip address add 198.51.100.8/32 dev lo
               echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start; exec "$@" """
    run = ["sbx", "run", "--backend", "landlock", *flags, "--", *python(code)]
    return run_in_new(box, "-n", "sh", "-ec", setup, "sh", *run).expect(0).stdout.split()


@pytest.mark.backend("landlock")
def test_a_listener_is_known_by_its_cookie_since_inode_numbers_come_round_again(box):
    hooked(box, "true").expect()
    (records,) = (box.home / ".local/state/sbx/shells").iterdir()
    with socket.create_server(("127.0.0.1", 0)) as server:
        if not has_socket_diagnostics():
            pytest.skip("this kernel lists no cookies")
        cookie, = struct.unpack("Q", server.getsockopt(socket.SOL_SOCKET, SO_COOKIE, 8))
        connect = command("print(error_of(socket.create_connection, ('127.0.0.1', args[0])))", server.getsockname()[1])

        def attempt(record):
            shell = box.start("bash", "-c", f'eval "$(sbx-shell init)"; echo; read; {connect}', stdin=subprocess.PIPE)
            shell.stdout.readline()
            (records / record).touch()
            return box.finish(shell, "\n").stdout.strip(), heard(server)

        assert attempt(f"socket-{os.fstat(server.fileno()).st_ino}") == ("ECONNREFUSED", False)
        assert attempt(f"cookie-{cookie}") == ("None", True)


@pytest.mark.host("plain")
def test_an_ipv6_only_listener_lets_no_ipv4_connection_start(box):
    """It would not be in the way of one, which could so reach a listener that the kernel's list has missed."""
    if not has_ipv6():
        pytest.skip("no IPv6 here")
    code = """
        def started():
            names, values = (line.split() for line in open("/proc/net/snmp") if line.startswith("Tcp:"))
            return int(values[names.index("ActiveOpens")])
        for both, dialled in ((False, "127.0.0.1"), (False, "::1"), (True, "127.0.0.1")):
            with socket.create_server(("::", 0), family=socket.AF_INET6, dualstack_ipv6=both) as server:
                before = started()
                print(error_of(socket.create_connection, (dialled, server.getsockname()[1])), started() - before)
    """
    assert in_own_network(box, code) == ["ECONNREFUSED", "0", "None", "1", "None", "1"]


@pytest.mark.host("plain")
@pytest.mark.parametrize("flags", [[], ["--loopback", "host"], ["--net"]], ids=str)
def test_another_address_of_the_host_needs_the_network(box, flags):
    code = """
        print(error_of(socket.socket().bind, ("198.51.100.8", 0)))
        server, receiver = socket.create_server(("", 0)), socket.socket(type=socket.SOCK_DGRAM)
        receiver.bind(("", 0))
        print(error_of(socket.create_connection, ("198.51.100.8", server.getsockname()[1])))
        print(error_of(receiver.sendto, b"x", ("198.51.100.8", receiver.getsockname()[1])))
    """
    refused = ["EADDRNOTAVAIL", "ENETUNREACH", "ENETUNREACH"]
    assert in_own_network(box, code, *flags) == (["None"] * 3 if flags == ["--net"] else refused)


@pytest.mark.backend("landlock")
def test_a_wildcard_listener_is_tied_to_loopback_for_good(box):
    code = """
        server = socket.create_server(("", 0))
        error_of(server.setsockopt, socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"")
        print(server.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16))
    """
    assert box.py(code).stdout == "b'lo\\x00'\n"
    assert box.py(code, flags=["--net"]).stdout == "b''\n"


def test_with_loopback_off_nothing_can_listen(box):
    code = "print(error_of(socket.create_server, ('127.0.0.1', 0)))"
    assert box.py(code, flags=["--loopback", "off"]).stdout == "EACCES\n"
    assert box.py(code).stdout == "None\n"


def test_a_listed_socket_can_still_be_hidden(box):
    path = box.workspace / "src/socket"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        code = "sys.exit(socket.socket(socket.AF_UNIX).connect_ex('src/socket'))"
        box.py(code, flags=["--allow-socket", path, "--deny", "src"]).expect(errno.EACCES)
        assert not heard(server)
        box.py(code, flags=["--allow-socket", path]).expect(0)
        assert heard(server)


@pytest.mark.core
def test_only_sockets_that_the_supervisor_can_hold_are_made(box):
    code = """
        route, between_processes, mptcp = 0, 2, 262
        print(error_of(socket.socket, socket.AF_NETLINK, socket.SOCK_RAW, route),
              error_of(socket.socket, socket.AF_NETLINK, socket.SOCK_RAW, between_processes),
              error_of(socket.socket, socket.AF_INET, socket.SOCK_STREAM, mptcp))
    """
    native = box.call(*python(code)).stdout.split()
    assert box.py(code).stdout.split() == ["None", "EAFNOSUPPORT", "EPROTONOSUPPORT"]
    assert box.py(code, flags=["--net"]).stdout.split() == ["None", "EAFNOSUPPORT", native[2]]
    assert box.py(code, flags=["-p", "strict"]).stdout.split()[0] == "EAFNOSUPPORT"


@pytest.mark.core
@pytest.mark.backend("landlock")
def test_a_disconnect_leaves_a_udp_socket_tied_and_shut(box):
    code = """
        for is_bound in (False, True):
            own = socket.socket(type=socket.SOCK_DGRAM)
            if is_bound:
                own.bind(("127.0.0.1", 0))
            own.connect(("127.0.0.1", int(args[0])))
            assert ctypes.CDLL(None).connect(own.fileno(), bytes(16), 16) == 0
            error_of(own.sendmsg, [b"x"], [], 0, ("127.0.0.1", int(args[0])))
            print(own.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16) == b"lo\\0")
    """
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        assert box.py(code, server.getsockname()[1]).stdout == "True\nTrue\n" and not heard(server)
        assert box.py(code, server.getsockname()[1], flags=["--net"]).stdout == "False\nFalse\n"
        assert heard(server, PATIENCE)


@pytest.mark.backend("landlock")
@pytest.mark.parametrize("kind, use", [
    (socket.SOCK_STREAM, "listen()"), (socket.SOCK_DGRAM, "connect(given.getsockname())")], ids=["listen", "connect"])
def test_a_socket_from_outside_is_tied_to_loopback_once_it_is_used(box, kind, use):
    for flags, device in (([], b"lo\0"), (["--net"], b"")):
        with socket.socket(type=kind) as given:
            given.bind(("127.0.0.1", 0))
            box.py(f"given = socket.socket(fileno=0); given.{use}", stdin=given, flags=flags).expect(0)
            assert given.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16) == device


@pytest.mark.host("plain")
def test_no_datagram_goes_to_the_resolvers_port_though_the_sandbox_has_it(box):
    code = """
        for port in (54, 53):
            own = socket.socket(type=socket.SOCK_DGRAM)
            own.bind(("127.0.0.1", port))
            print(error_of(own.sendto, b"x", ("127.0.0.1", port)))
    """
    assert in_own_network(box, code) == ["None", "ENETUNREACH"]


def test_a_connect_that_waits_stays_with_the_socket_that_was_checked(box):
    code = """
        import select, threading
        own, first, second = (socket.socket(socket.AF_UNIX) for _ in range(3))
        own.bind("own")
        own.listen(0)
        first.connect("own")
        waiting = threading.Thread(target=second.connect, args=("own",))
        waiting.start()
        connect = {"x86_64": "42 ", "aarch64": "203 "}[os.uname().machine]
        def shown(name):
            return open(f"/proc/self/task/{waiting.native_id}/{name}").read()
        while not (shown("syscall").startswith(connect) and ") S " in shown("stat")):
            time.sleep(0.01)
        os.rename("other", "own")
        own.accept()
        waiting.join()
        print(len(select.select([own], [], [], 0)[0]))
    """
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(box.workspace / "other"))
        other.listen()
        assert box.py(code).stdout == "1\n" and not heard(other)
