"""Sets of registries: downloads only, with the user's login added outside."""

import base64
import hashlib
import importlib.util
import io
import json
import shutil
import tarfile
import zipfile

import pytest
from harness import PYTHON
from internet import PRIVATE

REAL = "real-secret-0123456789"
BEARER, BASIC = f"Bearer {REAL}", "Basic " + base64.b64encode(f"me:{REAL}".encode()).decode()
NPMRC = f"registry=https://api.test/own/\n//api.test/own/:_authToken={REAL}\n"
NPM = ["--allow-domain", "@npm"]
STATUS = "status() { curl -s --path-as-is -o /dev/null -w '%{http_code} ' \"$@\" || true; }\n"


def settings(box, files):
    for name, text in files.items():
        (box.home / name).parent.mkdir(parents=True, exist_ok=True)
        (box.home / name).write_text(text)


def logins(server):
    return [(request.method, request.path, request.headers["Authorization"]) for request in server.requests]


def registries(box, *flags):
    found = box.sbx("explain", "--json", *flags).expect(0).json()["network"]["registries"]
    return {one["host"] + one["path"]: one["login"] for one in found}


def ceiling(box, text):
    (box.top / "requirements.toml").write_text(text)
    return ["--requirements", box.top / "requirements.toml"]


def serve_files(internet, files, authorization):
    def answer(handler):
        if handler.headers["Authorization"] != authorization:
            return handler.reply(b"", 401)
        status = 200 if handler.path in files else 404
        handler.reply(files.get(handler.path, b""), status, {"Content-Type": "text/html"})
    return internet.serve(answer)


def archive_of(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return archive.getvalue()


def test_only_downloads_pass(box, internet):
    server = internet.serve()
    done = box.sh(STATUS + """
        at=https://registry.npmjs.org; audit=-/npm/v1/security/advisories/bulk
        status $at/a -H 'X-HTTP-Method-Override: DELETE'; status -I $at/a; status -d x $at/$audit
        status -T README $at/a; status -X DELETE $at/a; status -d x $at/a; status -X GET -d x $at/a
        status -d x $at/$audit/../../../../../a; status -d x "$at/$audit?_method=PUT"; status -d x $at/a/$audit
        status -H 'Connection: Upgrade' -H 'Upgrade: websocket' $at/a
        status -d x http://registry.npmjs.org:443/a; status -p -d x http://registry.npmjs.org:443/a
        exit 1""", flags=NPM).expect(1)
    assert done.stdout.split() == ["200"] * 3 + ["403"] * 9 + ["000"]
    assert [request.method for request in server.requests] == ["GET", "HEAD", "POST"]
    assert "X-HTTP-Method-Override" not in server.requests[0].headers
    assert "@npm allows only downloads" in done.stderr and "--allow-domain registry.npmjs.org" in done.stderr
    box.run("curl", "-sfT", "README", "https://registry.npmjs.org/a",
            flags=[*NPM, "--allow-domain", "registry.npmjs.org"]).expect(0)


@pytest.mark.once
def test_a_shared_host_is_open_only_beneath_the_registry(box, internet):
    internet.serve()
    done = box.sh(STATUS + """
        for path in proxy-golang-org-prod{/a.zip,-x/a,/../x,/%2e%2e/x} x; do
          status https://storage.googleapis.com/$path
        done
        """, flags=["--allow-domain", "@go"])
    assert done.stdout.split() == ["200"] + ["403"] * 4


def test_the_login_goes_only_with_downloads_beneath_the_url(box, internet):
    def answer(handler):
        if handler.path == "/own/moved":
            return handler.reply(b"", 302, {"Location": "https://second.test/own/there"})
        token = (handler.headers["Authorization"] or "").removeprefix("Bearer ").encode()
        handler.reply(token + b" " + base64.b64encode(token), headers={"Set-Cookie": "session=" + token[::-1].decode()})
    settings(box, {".npmrc": NPMRC})
    secure, plain = internet.serve(answer), internet.serve(port=80)
    done = box.sh("""
        for path in own/a owner own/../b own/%2e%2e/b; do curl -si --path-as-is https://api.test/$path; done
        curl -s --location-trusted https://api.test/own/moved; curl -sd x https://api.test/own/a; curl -s api.test/own/a
        env; cat $npm_config_userconfig; sbx explain --json; sbx status; cat ~/.npmrc || true""",
                  flags=[*NPM, "--allow-domain", "second.test", "--allow-domain", "api.test"]).expect(0)
    assert logins(secure) + logins(plain) == [
        ("GET", "/own/a", BEARER), ("GET", "/owner", None), ("GET", "/own/../b", None), ("GET", "/own/%2e%2e/b", None),
        ("GET", "/own/moved", BEARER), ("GET", "/own/there", None), ("POST", "/own/a", None), ("GET", "/own/a", None)]
    assert "registry=https://api.test/own/" in done.stdout
    assert "Set-Cookie" in done.stdout and REAL[::-1] not in done.stdout
    assert REAL not in done.stdout + done.stderr and base64.b64encode(REAL.encode()).decode() not in done.stdout


@pytest.mark.once
@pytest.mark.parametrize("name, files, env, login", [
    ("npm", {".npmrc": "\ufeff//api.test/own/:_authToken = \"${NPM_TOKEN}\"\r\n"}, {"NPM_TOKEN": REAL}, BEARER),
    ("npm", {".npmrc": f"//api.test/own:_auth={BASIC[6:]}"}, {}, BASIC),
    ("npm", {".npmrc": "//api.test/own/:username=me\n//api.test/own/:_password=" +
             base64.b64encode(REAL.encode()).decode()}, {}, BASIC),
    ("npm", {".yarnrc.yml": f"npmScopes:\n  a:\n    npmRegistryServer: https://api.test/own\n    npmAuthToken: {REAL}"},
     {}, BEARER),
    ("npm", {".bunfig.toml": '[install.scopes]\na = {url = "https://api.test/own", token = "$T"}'}, {"T": REAL},
     BEARER),
    ("pypi", {".pip/pip.conf": "[global]\nextra-index-url =\n  https://second.test/\n  https://api.test/own/simple/",
              ".netrc": f"machine a login b password c\nmachine api.test\n login me\n password {REAL}\n"}, {}, BASIC),
    ("pypi", {".config/uv/uv.toml": f'[[index]]\nurl = "https://me:{REAL}@api.test/own/simple"'}, {}, BASIC),
    ("crates", {".cargo/config.toml": 'registries.my-own.index = "sparse+https://api.test/own/index/"'},
     {"CARGO_REGISTRIES_MY_OWN_TOKEN": REAL}, REAL),
    ("go", {".config/go/env": f"GOPROXY=https://me:{REAL.replace('-', '%2d')}@api.test/own,direct"}, {}, BASIC),
    ("maven", {".m2/settings.xml": """<settings><servers><server><id>b</id><username>x</username><password>y</password>
        </server><server><username>me</username><password>${env.P}</password><id>a</id></server></servers>
        <mirrors><mirror><url>https://api.test/own</url><id>a</id></mirror></mirrors></settings>"""},
     {"P": REAL}, BASIC),
    ("rubygems", {".bundle/config": f'---\nBUNDLE_BUILD__PG: "--a:b"\nBUNDLE_API__TEST: "me:{REAL}"'}, {}, BASIC),
    ("nuget", {".nuget/NuGet/NuGet.Config": f"""<configuration><packageSources>
        <add key="a" value="https://api.test/own/index.json" /></packageSources><packageSourceCredentials><a>
        <add key="Username" value="me" /><add key="ClearTextPassword" value="{REAL}" />
        </a></packageSourceCredentials></configuration>"""}, {}, BASIC),
    ("conda", {".condarc": f"channels:\n  - conda-forge\n  - https://me:{REAL}@api.test/own\n"}, {}, BASIC),
    ("huggingface", {}, {"HF_ENDPOINT": "https://api.test"}, None),
])
def test_each_tools_settings_name_a_registry(box, internet, name, files, env, login):
    settings(box, files)
    server = internet.serve()
    box.run("curl", "-sf", "https://api.test/own/a", flags=["--allow-domain", "@" + name], env=env).expect(0)
    assert logins(server) == [("GET", "/own/a", login)]


@pytest.mark.once
def test_the_users_registry_may_have_a_private_address_but_gets_no_login_in_the_clear(box, internet):
    settings(box, {".npmrc": f"registry=http://me:{REAL}@private.api.test/\n@a:registry=http://inward.api.test/"})
    private, local = internet.serve(port=80, address=PRIVATE), internet.serve(port=80, address="127.0.0.1")
    done = box.sh(STATUS + "status private.api.test/a; status db.test/a; status inward.api.test/a", flags=NPM)
    assert done.stdout.split() == ["200", "403", "403"]
    assert logins(private) == [("GET", "/a", None)] and local.contacts == 0


@pytest.mark.once
def test_a_refused_host_suggests_its_set(box, internet):
    settings(box, {".npmrc": NPMRC})
    for host, flag in ("pypi.org", "@pypi"), ("api.test", "@npm"), ("second.test", "second.test"):
        for done in (box.run("curl", "-sf", f"https://{host}", flags=["-p", "dev"]).expect_failure(),
                     box.sbx("why", "connect", host).expect(1)):
            assert f"allow with --allow-domain {flag}\n" in done.stdout + done.stderr
    assert "@npm allows downloads" in box.sbx("why", *NPM, "connect", "api.test:443").expect(0).stdout
    box.sbx("why", *NPM, "connect", "api.test:22").expect(1)
    assert "did you mean '@pypi'" in box.run("true", flags=["--allow-domain", "@pipy"]).expect(125).stderr
    box.run("true", flags=box.profile('network.deny_domains = ["@npm"]')).expect(125)


@pytest.mark.once
def test_settings_that_are_denied_or_that_a_command_could_write_do_not_count(box):
    settings(box, {".npmrc": NPMRC})
    assert registries(box, *NPM)["api.test:443/own/"] is True
    for flags in ["--deny", box.home / ".npmrc"], ["--write", box.home], ceiling(box, 'deny = ["~/.npmrc"]'):
        assert "api.test:443/own/" not in registries(box, *NPM, *flags)
    (box.home / ".npmrc").symlink_to((box.home / ".npmrc").rename(box.workspace / "npmrc"))
    assert "api.test:443/own/" not in registries(box, *NPM, "-p", "read-only")


@pytest.mark.once
def test_a_token_in_a_registrys_path_does_not_show_in_the_policy(box):
    settings(box, {".npmrc": "registry=https://api.test/${NPM_TOKEN}/\n@a:registry=https://api.test/${TEAM}/"})
    box.env |= {"NPM_TOKEN": REAL, "TEAM": "own"}
    assert [place for place in registries(box, *NPM) if "api.test" in place] == ["api.test:443/own/"]


@pytest.mark.once
def test_requirements_bound_a_set(box):
    settings(box, {".npmrc": NPMRC.replace(REAL, "${NPM_TOKEN}")})
    box.env["NPM_TOKEN"] = REAL
    assert registries(box, *NPM, *ceiling(box, 'domains = ["api.test"]')) == {"api.test:443/own/": True}
    assert registries(box, *NPM, *ceiling(box, 'domains = ["api.test"]\nenv = []')) == {"api.test:443/own/": False}
    refused = box.run("true", flags=[*NPM, *ceiling(box, 'domains = ["a.test"]')]).expect(125)
    assert "any registry of @npm" in refused.stderr
    settings(box, {".config/sbx/tools/mine.toml": '[registries]\nset = "@npm"\nhosts = ["second.test"]'})
    assert "second.test:443/" in registries(box, *NPM)
    only_npm = ceiling(box, 'domains = ["@npm"]')
    assert [*registries(box, *NPM, *only_npm)] == [
        "registry.npmjs.org:443/", "registry.yarnpkg.com:443/", "repo.yarnpkg.com:443/"]
    box.sbx("why", *NPM, *only_npm, "connect", "registry.npmjs.org").expect(0)
    box.run("true", flags=["--allow-domain", "registry.npmjs.org", *only_npm]).expect(125)


@pytest.mark.once
def test_a_project_gets_a_set_only_by_trust(box):
    (box.workspace / ".sbx").mkdir()
    (box.workspace / ".sbx/profile.toml").write_text('[network]\nenabled = false\nallow_domains = ["@npm"]')
    assert registries(box) == registries(box, *box.profile('network.allow_domains = ["*"]')) == {}
    kept = registries(box, *box.profile('network.allow_domains = ["@npm", "@pypi"]'))
    assert "registry.npmjs.org:443/" in kept and "pypi.org:443/" not in kept
    trusted = box.sbx("trust").expect(0)
    assert "download from @npm, with your logins" in trusted.stdout + trusted.stderr
    assert "registry.npmjs.org:443/" in registries(box)


@pytest.mark.once
def test_npm_installs_and_audits_but_cannot_publish(box, internet):
    if not shutil.which("npm", path=box.env["PATH"]):
        pytest.skip("npm is not installed")
    manifest = {"name": "@team/thing", "version": "1.0.0"}
    version = manifest | {"dist": {"tarball": "https://api.test/own/thing.tgz"}}
    index = {"name": "@team/thing", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    audit = "/own/-/npm/v1/security/advisories/bulk"
    server = serve_files(internet, {
        "/own/@team%2fthing": json.dumps(index).encode(), audit: b"{}",
        "/own/thing.tgz": archive_of({"package/package.json": json.dumps(manifest).encode()})}, BEARER)
    settings(box, {".npmrc": NPMRC + f"cafile={internet.root}\nupdate-notifier=false\n"})
    (box.workspace / "package.json").write_text('{"name": "mine", "version": "1.0.0"}')
    done = box.sh("npm install @team/thing; npm publish --//api.test/own/:_authToken=its-own",
                  flags=NPM).expect_failure()
    assert json.loads((box.workspace / "node_modules/@team/thing/package.json").read_text()) == manifest
    assert [request.path for request in server.requests if request.method != "GET"] == [audit]
    assert "@npm allows only downloads, and this PUT is not one" in done.stderr


@pytest.mark.once
def test_pip_keeps_the_index_of_a_variable_with_a_login(box, internet):
    if not importlib.util.find_spec("pip"):
        pytest.skip("pip is not installed")
    name, wheel = "thing-1.0-py3-none-any.whl", io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("thing.py", "installed")
        archive.writestr("thing-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: thing\nVersion: 1.0\n")
        archive.writestr("thing-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("thing-1.0.dist-info/RECORD", "")
    page = f'<!DOCTYPE html><a href="/own/packages/{name}">{name}</a>'.encode()
    serve_files(internet, {"/own/simple/thing/": page, f"/own/packages/{name}": wheel.getvalue()}, BASIC)
    done = box.sh(f"{PYTHON} -m pip install --no-compile --target lib thing; env", flags=["--allow-domain", "@pypi"],
                  env={"PIP_CONFIG_FILE": "/dev/null", "PIP_DISABLE_PIP_VERSION_CHECK": "1",
                       "PIP_INDEX_URL": f"https://me:{REAL}@api.test/own/simple"}).expect(0)
    assert (box.workspace / "lib/thing.py").read_text() == "installed" and REAL not in done.stdout


@pytest.mark.once
def test_cargo_fetches_from_a_registry_that_wants_a_token(box, internet):
    if not shutil.which("cargo", path=box.env["PATH"]):
        pytest.skip("cargo is not installed")
    crate = archive_of({"thing-1.0.0/Cargo.toml": b'[package]\nname = "thing"\nversion = "1.0.0"\n',
                        "thing-1.0.0/src/lib.rs": b""})
    entry = {"name": "thing", "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
    server = serve_files(internet, {
        "/own/index/config.json": b'{"dl": "https://api.test/own/crates", "auth-required": true}',
        "/own/index/th/in/thing": json.dumps(entry).encode(), "/own/crates/thing/1.0.0/download": crate}, REAL)
    settings(box, {".cargo/credentials.toml": f'[registries.own]\ntoken = "{REAL}"',
                   ".cargo/config.toml": 'registry.global-credential-providers = ["cargo:token"]\n'
                                         'registries.own.index = "sparse+https://api.test/own/index/"'})
    (box.workspace / "Cargo.toml").write_text('[package]\nname = "mine"\nversion = "1.0.0"\n[lib]\npath = "README"\n'
                                              '[dependencies]\nthing = {version = "1", registry = "own"}')
    box.run("cargo", "fetch", flags=["--allow-domain", "@crates"]).expect(0)
    assert logins(server)[-1] == ("GET", "/own/crates/thing/1.0.0/download", REAL)


@pytest.mark.once
def test_git_clones_from_github_but_cannot_push(box, internet):
    box.prepare('git clone -q --bare . "$OUTSIDE/a/b"; git -C "$OUTSIDE/a/b" config http.receivepack true')
    server = internet.serve(lambda handler: handler.reply_as_git(box.outside))
    done = box.sh("git clone -q https://github.com/a/b copy; cd copy; git push -q origin HEAD:new",
                  flags=["--allow-domain", "@github"]).expect_failure()
    assert (box.workspace / "copy/README").exists() and "@github allows only downloads" in done.stderr
    assert {request.path for request in server.requests if request.method == "POST"} == {"/a/b/git-upload-pack"}
