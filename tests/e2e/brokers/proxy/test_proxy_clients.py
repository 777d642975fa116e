"""Real clients find the proxy and trust its authority with no setting of their own."""

import base64
import importlib.util
import io
import json
import shutil
import tarfile
import zipfile

import pytest
from harness import PYTHON

REAL = "real-secret-0123456789"
BASIC = "Basic " + base64.b64encode(f"me:{REAL}".encode()).decode()
JAVA = """
import java.net.*;
import java.net.http.*;
class Fetch {
  public static void main(String[] args) throws Exception {
    URI uri = URI.create(args[0]);
    URLConnection old = uri.toURL().openConnection();
    old.setRequestProperty("Authorization", System.getenv("TOKEN"));
    old.getInputStream().transferTo(System.out);
    HttpRequest request = HttpRequest.newBuilder(uri).header("Authorization", System.getenv("TOKEN")).build();
    System.out.print(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
  }
}
"""


@pytest.fixture(params=["api.test", "second.test"], ids=["opened", "tunnelled"])
def site(request, box):
    """A host that gets the real token: from the proxy, or through a tunnel from a command that was handed it."""
    box.env |= {"TOKEN": REAL, "UNUSED": "another secret"}
    variable = "TOKEN" if request.param == "api.test" else "UNUSED"
    box.profile(f"""
        extends = "workspace-write"
        env.pass = ["TOKEN"]
        network.allow_domains = ["second.test"]
        secret = [{{env = "{variable}", domains = ["api.test"]}}]""")
    return request.param


def confined(box, text, **keywords):
    return box.sh(text, flags=["-p", box.top / "profile.toml"], **keywords).expect(0).stdout


def need(box, program):
    if not shutil.which(program, path=box.env["PATH"]):
        pytest.skip(f"{program} is not installed")


def serve_files(internet, files, authorization):
    def answer(handler):
        if handler.headers["Authorization"] != authorization:
            return handler.reply(b"", 401, {"WWW-Authenticate": 'Basic realm="test"'})
        status = 200 if handler.path in files else 404
        handler.reply(files.get(handler.path, b""), status, {"Content-Type": "text/html"})
    return internet.serve(answer)


def test_python(box, internet, site):
    serve_files(internet, {"/": b"hello"}, REAL)
    assert confined(box, f"""{PYTHON} -c 'import os, urllib.request as u
print(u.urlopen(u.Request("https://{site}/", headers={{"Authorization": os.environ["TOKEN"]}})).read().decode())'
""") == "hello\n"


def test_wget_keeps_the_users_settings(box, internet, site):
    serve_files(internet, {"/": b"hello"}, REAL)
    (box.home / ".wgetrc").write_text(f"output_document = -\nca_certificate = {internet.root}")
    assert confined(box, f'wget -q --header "Authorization: $TOKEN" https://{site}/') == "hello"


def test_git_clones_and_pushes(box, internet, site):
    box.prepare("git config --global http.proxy http://parent.test:1")
    box.prepare('git clone -q --bare . "$OUTSIDE/repo"; git -C "$OUTSIDE/repo" config http.receivepack true')

    def answer(handler):
        if handler.headers["Authorization"] != BASIC:
            return handler.reply(b"", 401, {"WWW-Authenticate": 'Basic realm="test"'})
        handler.reply_as_git(box.outside)
    internet.serve(answer)
    confined(box, f"""
        git clone -q "https://me:$TOKEN@{site}/repo" copy; cd copy
        head -c 3000000 /dev/urandom > large; git add large; git commit -qm pushed; git push -q""")
    assert box.prepare('git -C "$OUTSIDE/repo" log -1 --format=%s').stdout == "pushed\n"


def test_npm_installs(box, internet, site):
    need(box, "npm")
    manifest, archive = json.dumps({"name": "thing", "version": "1.0.0"}).encode(), io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        entry = tarfile.TarInfo("package/package.json")
        entry.size = len(manifest)
        tar.addfile(entry, io.BytesIO(manifest))
    version = json.loads(manifest) | {"dist": {"tarball": f"https://{site}/thing.tgz"}}
    index = {"name": "thing", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    serve_files(internet, {"/thing": json.dumps(index).encode(), "/thing.tgz": archive.getvalue()}, f"Bearer {REAL}")
    box.env["NPM_CONFIG_CAFILE"] = internet.root
    (box.home / ".npmrc").write_text("https-proxy=http://parent.test:1\n")
    confined(box, f'npm install --prefix . --no-audit --registry https://{site} "--//{site}/:_authToken=$TOKEN" thing')
    assert (box.workspace / "node_modules/thing/package.json").read_bytes() == manifest


def test_pip_installs(box, internet, site):
    if not importlib.util.find_spec("pip"):
        pytest.skip("pip is not installed")
    name, wheel = "thing-1.0-py3-none-any.whl", io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("thing.py", "installed")
        archive.writestr("thing-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: thing\nVersion: 1.0\n")
        archive.writestr("thing-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("thing-1.0.dist-info/RECORD", "")
    page = f'<!DOCTYPE html><a href="/{name}">{name}</a>'.encode()
    serve_files(internet, {"/thing/": page, f"/{name}": wheel.getvalue()}, BASIC)
    confined(box, f'{PYTHON} -m pip install --no-compile --target lib -i "https://me:$TOKEN@{site}/" thing',
             env={"PIP_CONFIG_FILE": "/dev/null", "PIP_DISABLE_PIP_VERSION_CHECK": "1"})
    assert (box.workspace / "lib/thing.py").read_text() == "installed"


def test_java_with_both_of_its_clients(box, internet, site):
    need(box, "javac")
    serve_files(internet, {"/": b"hello\n"}, REAL)
    (box.workspace / "Fetch.java").write_text(JAVA)
    temporary = box.top / "it's \"odd\""
    temporary.mkdir()
    assert confined(box, f"java Fetch.java https://{site}/", env={"TMPDIR": temporary}) == "hello\nhello\n"


@pytest.mark.slow
@pytest.mark.once
def test_maven_downloads(box, internet, site):
    program = shutil.which("mvn") or pytest.skip("mvn is not installed")
    name = "<groupId>org.example</groupId><artifactId>parent</artifactId><version>1</version>"
    pom = "<project><modelVersion>4.0.0</modelVersion>{}</project>"
    parent = pom.format(name + "<packaging>pom</packaging>").encode()
    internet.serve(lambda handler: handler.reply(parent, 200 if handler.path.endswith("/parent-1.pom") else 404))
    (box.workspace / "pom.xml").write_text(pom.format(
        f"<parent>{name}</parent><artifactId>app</artifactId>"
        f"<repositories><repository><id>central</id><url>https://{site}</url></repository></repositories>"))
    assert "BUILD SUCCESS" in confined(box, f"{program} -B validate")


@pytest.mark.once
@pytest.mark.parametrize("head", [b"HTTP/1.1 200 OK\nContent-Length: 5\n\n", b"HTTP/1.0 200\r\n\r\n"])
def test_a_sloppy_reply_that_curl_takes_gets_through(box, internet, head):
    internet.serve(lambda handler: (handler.wfile.write(head + b"hello"), setattr(handler, "close_connection", True)),
                   port=80)
    assert box.sh("curl -sf http://api.test/", flags=["--allow-domain", "api.test"]).expect(0).stdout == "hello"
