"""A network namespace with made-up names and addresses, whose servers run in the test's own process."""

import http.server
import os
import socket
import ssl
import subprocess
import threading
from dataclasses import dataclass

from harness import PYTHON

WEB, OTHER, PRIVATE = "198.51.100.8", "198.51.100.9", "10.1.2.3"
CERTIFIED = ["api.test", "www.api.test", "second.test", "registry.npmjs.org", "storage.googleapis.com", "github.com"]
HOSTS = f"""\
127.0.0.1 localhost inward.api.test mixed.api.test
{WEB} {' '.join(CERTIFIED)} misnamed.api.test mixed.api.test
{OTHER} other.test
{PRIVATE} private.api.test db.test parent.test
"""
SET_UP = f"""
mount --bind hosts /etc/hosts
[ ! -e /etc/resolv.conf ] || mount --bind resolv.conf /etc/resolv.conf
ip link set lo up
for address in {WEB} {OTHER} {PRIVATE}; do ip address add $address/32 dev lo; done
exec {PYTHON} -BISc '
import socket
channel = socket.socket(fileno=0)
while kind := channel.recv(1):
    with socket.socket(type=kind[0]) as made:
        socket.send_fds(channel, [b"."], [made.fileno()])'
"""


@dataclass
class Request:
    method: str
    path: str
    headers: object
    body: bytes
    peer: tuple


class Handler(http.server.BaseHTTPRequestHandler):
    """Records each request, and passes itself to the server's `answer`."""

    protocol_version = "HTTP/1.1"

    def read_body(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while self.headers["Transfer-Encoding"] and (chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]):
            body += chunk
        return body

    def do_GET(self):
        self.body = self.read_body()
        self.server.requests.append(Request(self.command, self.path, self.headers, self.body, self.client_address))
        self.server.answer(self)

    do_POST = do_PUT = do_DELETE = do_CONNECT = do_HEAD = do_GET

    def reply(self, body, status=200, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def reply_as_git(self, root):
        path, _, query = self.path.partition("?")
        env = {"PATH": os.defpath, "GIT_PROJECT_ROOT": root, "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path,
               "QUERY_STRING": query, "REQUEST_METHOD": self.command,
               "CONTENT_TYPE": self.headers.get("Content-Type", "")}
        output = subprocess.run(["git", "http-backend"], input=self.body, env=env, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        self.reply(body, headers=dict(line.split(": ") for line in head.decode().splitlines()))

    def log_message(self, *_):
        pass


class Server:
    def __init__(self, listener, tls, answer, handler):
        self.requests, self.contacts, self.answer = [], 0, answer or (lambda handler: handler.reply(b"hello\n"))
        self._listener, self._tls, self._handler = listener, tls, handler
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            try:
                accepted = self._listener.accept()
            except OSError:
                return
            self.contacts += 1
            threading.Thread(target=self._serve, args=accepted, daemon=True).start()

    def _serve(self, connection, peer):
        try:
            with self._tls.wrap_socket(connection, server_side=True) if self._tls else connection as stream:
                self._handler(stream, peer, self)
        except OSError:
            pass

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


class Internet:
    """From now on the box starts its commands in the namespace, and trusts its servers through $SSL_CERT_FILE."""

    def __init__(self, box):
        folder = box.top / "internet"
        folder.mkdir()
        (folder / "hosts").write_text(HOSTS)
        (folder / "resolv.conf").write_text("nameserver 127.0.0.1\n")
        names = ",".join(f"DNS:{name}" for name in [*CERTIFIED, "parent.test"]) + f",IP:{WEB}"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                        "-subj", "/CN=test", "-addext", f"subjectAltName={names}", "-keyout", "key", "-out", "root"],
                       cwd=folder, check=True, capture_output=True)
        self.root, self._servers = folder / "root", []
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(self.root, folder / "key")

        self._channel, theirs = socket.socketpair()
        with theirs:
            self.holder = subprocess.Popen(["unshare", "-Urmn", "sh", "-ec", SET_UP], cwd=folder, stdin=theirs,
                                           env={"PATH": "/usr/bin:/bin:/usr/sbin:/sbin"})
        self.socket().close()  # the namespace is ready
        on_host = box.on_host
        box.on_host = lambda *argv: ["nsenter", "-U", "-m", "-n", "--preserve-credentials", f"-t{self.holder.pid}",
                                     "sh", "-c", 'cd "$0" && exec "$@"', str(box.workspace), *on_host(*argv)]
        box.env["SSL_CERT_FILE"] = self.root

    def socket(self, kind=socket.SOCK_STREAM):
        self._channel.send(bytes([kind]))
        return socket.socket(fileno=socket.recv_fds(self._channel, 1, 1)[1][0])

    def serve(self, answer=None, port=443, address=WEB, tls=None, handler=Handler):
        """Speaks HTTP, by default over TLS on port 443 alone. `handler` is called as socketserver would."""
        listener = self.socket()
        listener.bind((address, port))
        listener.listen(1024)
        secure = port == 443 if tls is None else tls
        self._servers.append(Server(listener, self._tls if secure else None, answer, handler))
        return self._servers[-1]

    def close(self):
        for server in self._servers:
            server.close()
        self._channel.close()
        self.holder.wait()
