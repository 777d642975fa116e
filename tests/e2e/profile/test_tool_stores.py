"""What is already in the user's stores builds offline under the default profile, and leaves them as they were.

Each test fills a store, unconfined, from a registry of its own on loopback, which the sandbox then cannot reach.
"""

import functools
import hashlib
import http.server
import io
import json
import os
import shutil
import tarfile
import threading
import zipfile
from pathlib import Path

import pytest

from harness import snapshot

pytestmark = [pytest.mark.slow, pytest.mark.once]

POM = ("<project><modelVersion>4.0.0</modelVersion><groupId>org.example</groupId><artifactId>{}</artifactId>"
       "<version>1</version>{}</project>")


def use_tool(box, name):
    program = shutil.which(name) or pytest.skip(f"{name} is not installed")
    box.env["PATH"] = f"{Path(program).parent}:{box.env['PATH']}"
    box.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", Path.home() / ".rustup")
    box.env["JAVA_TOOL_OPTIONS"] = f"-Duser.home={box.home}"  # Java does not take the home from $HOME


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


@pytest.fixture
def registry(box):
    """The URL of the folder `registry` in the box."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=box.top / "registry")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def builds_from(box, store, command):
    before = snapshot(box.home / store)
    assert before
    result = box.sh(command).expect(0)
    assert snapshot(box.home / store) == before
    return result.stdout


def test_cargo(box, registry):
    use_tool(box, "cargo")
    write(box.top / "dep-1.0.0", {"Cargo.toml": '[package]\nname = "dep"\nversion = "1.0.0"',
                                  "src/lib.rs": "pub const N: u8 = 42;"})
    with tarfile.open(fileobj=(crate := io.BytesIO()), mode="w:gz") as archive:
        archive.add(box.top / "dep-1.0.0", "dep-1.0.0")
    entry = {"name": "dep", "vers": "1.0.0", "deps": [], "features": {},
             "cksum": hashlib.sha256(crate.getvalue()).hexdigest()}
    write(box.top / "registry", {"config.json": json.dumps({"dl": registry}), "3/d/dep": json.dumps(entry),
                                 "dep/1.0.0/download": crate.getvalue()})
    write(box.home, {".cargo/config.toml": f'registries.own.index = "sparse+{registry}/"',
                     ".cargo/credentials.toml": 'registries.own.token = "private"'})
    write(box.workspace, {"Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n'
                                        '[dependencies]\ndep = { version = "1", registry = "own" }',
                          "src/main.rs": 'fn main() { println!("{}", dep::N); }'})
    box.prepare("cargo fetch; rm Cargo.lock")
    assert builds_from(box, ".cargo", "cargo run -q") == "42\n"


@pytest.mark.parametrize("private", ["", "example.org"])
def test_go(box, registry, private):
    use_tool(box, "go")
    module = "module example.org/dep\n"
    write(box.top / "registry/example.org/dep/@v", {
        "list": "v1.0.0\n", "v1.0.0.info": '{"Version": "v1.0.0"}', "v1.0.0.mod": module,
        "v1.0.0.zip": zipped({"example.org/dep@v1.0.0/go.mod": module,
                              "example.org/dep@v1.0.0/dep.go": "package dep\nconst N = 42"})})
    write(box.workspace, {"go.mod": "module app\ngo 1.19\nrequire example.org/dep v1.0.0",
                          "main.go": 'package main\nimport "example.org/dep"\nfunc main() { println(dep.N) }'})
    box.prepare(f"go env -w GOPROXY={registry} CGO_ENABLED=0; GOSUMDB=off go mod tidy; go env -w GOPRIVATE={private}")
    assert builds_from(box, "go", "rm go.sum; go mod tidy; go run . 2>&1") == "42\n"


def test_maven(box, registry):
    use_tool(box, "mvn")
    write(box.top / "registry", {"org/example/dep/1/dep-1.pom": POM.format("dep", "<packaging>pom</packaging>")})
    write(box.home, {".m2/settings.xml": "<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf>"
                                         f"<url>{registry}</url></mirror></mirrors></settings>"})
    write(box.workspace, {"pom.xml": POM.format("app", "<parent><groupId>org.example</groupId><version>1</version>"
                                                       "<artifactId>dep</artifactId></parent>")})
    box.prepare("mvn -B -q validate")
    assert "BUILD SUCCESS" in builds_from(box, ".m2", "mvn -B validate")


def test_gradle(box, registry):
    use_tool(box, "gradle")
    write(box.top / "registry/org/example/dep/1", {"dep-1.pom": POM.format("dep", ""), "dep-1.jar": zipped({"a": ""})})
    write(box.workspace, {"settings.gradle": "", "build.gradle": f"""
        repositories {{ maven {{ url = "{registry}"; allowInsecureProtocol = true }} }}
        configurations {{ needed }}
        dependencies {{ needed "org.example:dep:1" }}
        println configurations.needed.singleFile.name"""})
    box.prepare("gradle -q --no-daemon help")
    assert "dep-1.jar" in builds_from(box, ".gradle", "gradle -q --no-daemon help")
