"""A real sshd and `git http-backend` over TLS, on loopback, which serve the repositories in a box's folder `served`."""

import base64
import getpass
import hashlib
import http.server
import json
import os
import socket
import ssl
import subprocess
import threading

from harness import free_port, wait_until
from internet import Handler

TOKEN = "tok3n-8f14e45fceea167a5a36dedd4bea2543"
LOGIN = "Basic " + base64.b64encode(f"user:{TOKEN}".encode()).decode()


class GitHandler(Handler):
    def send(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", len(body))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        body = self.read_body()
        if self.headers["Authorization"] != LOGIN:
            return self.send(401, headers=[("WWW-Authenticate", 'Basic realm="git"')])
        if "/info/lfs/" in self.path:
            return self.answer_lfs(body)
        path, _, query = self.path.partition("?")
        variables = {"PATH": "/usr/bin:/bin", "GIT_PROJECT_ROOT": "/", "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path,
                     "QUERY_STRING": query, "REQUEST_METHOD": self.command, "REMOTE_USER": "user",
                     "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                     "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
                     "GIT_PROTOCOL": self.headers.get("Git-Protocol", "") if self.server.knows_version_2 else ""}
        output = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        self.send(int(headers.pop("Status", "200").split()[0]), body, headers.items())

    def answer_lfs(self, body):
        objects, name = self.server.lfs_objects, self.path.rpartition("/")[2]
        if self.command == "PUT":
            objects[hashlib.sha256(body).hexdigest()] = body
            return self.send(200)
        if name != "batch":
            return self.send(200, objects[name]) if name in objects else self.send(404)
        batch = json.loads(body)
        for item in batch["objects"]:
            href = f"{self.server.url}/info/lfs/{item['oid']}"
            item["actions"] = {batch["operation"]: {"href": href, "header": {"Authorization": LOGIN}}}
        self.send(200, json.dumps({"objects": batch["objects"]}).encode(),
                  [("Content-Type", "application/vnd.git-lfs+json")])

    do_POST = do_PUT = do_GET


class Https:
    """The user's credential helper has the token."""

    def __init__(self, box):
        box.prepare("""
            cd ..; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
                -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.pem
            git config --global http.sslCAInfo $PWD/tls.pem; git config --global credential.helper store""")
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(box.top / "tls.pem", box.top / "tls.key")
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), GitHandler)
        self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.host = f"127.0.0.1:{self.server.server_port}"
        self.server.url = f"https://{self.host}"
        self.server.knows_version_2, self.server.lfs_objects = True, {}
        self.base, self.secret = f"https://{self.host}{box.top}/served", TOKEN
        (box.home / ".git-credentials").write_text(f"https://user:{TOKEN}@{self.host}\n")
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class Ssh:
    """The user's ssh config names the key. The server runs git-shell, and sends git-lfs to the HTTPS server."""

    def __init__(self, box, https):
        port, folder = free_port(), box.top / "sshd"
        folder.mkdir()
        lfs = json.dumps({"href": f"{https.server.url}/info/lfs", "header": {"Authorization": LOGIN}})
        (folder / "shell").write_text(f"""case $SSH_ORIGINAL_COMMAND in git-lfs-authenticate*) echo '{lfs}';;
                                          *) exec git-shell -c "$SSH_ORIGINAL_COMMAND";; esac""")
        (folder / "config").write_text(f"""
            ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {box.home}/.ssh/id.pub
            PidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\nAcceptEnv GIT_PROTOCOL
            SetEnv HOME={folder} PATH=/usr/bin:/bin\nForceCommand sh {folder}/shell\n""")
        (box.home / ".ssh/config").write_text(f"""
            IdentityFile {box.home}/.ssh/id\nUserKnownHostsFile {box.home}/.ssh/known_hosts
            KexAlgorithms curve25519-sha256\n""")
        box.prepare(f"""
            ssh-keygen -q -t ed25519 -N '' -f {folder}/host; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id
            echo "[127.0.0.1]:{port} $(cat {folder}/host.pub)" > ~/.ssh/known_hosts
            git config --global core.sshCommand "ssh -F $HOME/.ssh/config" """)  # ssh itself ignores $HOME
        command = ["/usr/sbin/sshd", "-D", "-E", folder / "log", "-f", folder / "config"]
        if os.geteuid() == 0 and not os.path.isdir("/run/sshd"):  # root's sshd insists on it
            command[:0] = ["unshare", "-m", "sh", "-ec", 'mount -t tmpfs none /run; mkdir /run/sshd; exec "$@"', "sh"]
        self.process = subprocess.Popen(command)
        wait_until(lambda: self.process.poll() is not None or is_listening(port), "sshd")
        assert self.process.poll() is None
        self.base = f"ssh://{getpass.getuser()}@127.0.0.1:{port}{box.top}/served"
        self.secret = (box.home / ".ssh/id").read_text().splitlines()[4]

    def close(self):
        self.process.kill()
        self.process.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Remote:
    """The workspace's origin, which starts as a copy of it."""

    def __init__(self, box, base):
        self.box, self.base, self.url, self.path = box, base, f"{base}/origin.git", box.top / "served/origin.git"
        box.prepare(f"git clone -q --bare --template= . {self.path}; git remote add origin {self.url}")

    def references(self):
        listed = self.box.prepare(f"git -C {self.path} for-each-ref --format='%(refname:short) %(objectname)'")
        return dict(line.split() for line in listed.stdout.splitlines())


def local_ssh(box):
    """For tests of what is judged, which need no real connection: an ssh command that runs the server here."""
    program = box.top / "ssh"
    program.write_text('#!/bin/sh\ngrep -q private ~/.ssh/key || exit 255\nfor last; do :; done; exec sh -c "$last"\n')
    program.chmod(0o755)
    box.prepare(f"git config --global core.sshCommand {program}")
    return Remote(box, f"git@server.test:{box.top}/served")


def logged(box):
    entries = [json.loads(line) for line in box.sbx("log", "--json").expect(0).stdout.splitlines()]
    return [entry for entry in entries if entry["event"] == "git"]
