"""Gives each test a `box` (see harness.Box), once for each backend. The markers in pytest.ini change that.

Tests run side by side, so they use no fixed port or name outside their box.
"""

import ctypes
import fcntl
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import Box  # noqa: E402
from hosts import Host, has_namespaces, host_for_each_backend, hosts_with_older_abis  # noqa: E402
from internet import Internet  # noqa: E402
from sanitizers import SanitizerReports  # noqa: E402

TEMPLATE = r"""
mkdir -p home/.ssh workspace/src outside/folder
echo private > home/.ssh/key
echo outside > outside/file
printf '[user]\nname = Test\nemail = test@example.org\n[init]\ndefaultBranch = main\n' > home/.gitconfig
cd workspace
echo readme > README
echo 'int main(void) { return 0; }' > src/main.c
git init -q --template= && mkdir .git/hooks && git add . && git commit -qm first
"""


def pytest_configure():
    # A shell's background job ignores these, and would pass that on to every command under test.
    for number, action in ((signal.SIGINT, signal.default_int_handler), (signal.SIGQUIT, signal.SIG_DFL),
                           (signal.SIGHUP, signal.SIG_DFL)):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, action)


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("slow"):
        pytest.skip("takes minutes; give --slow")


def pytest_generate_tests(metafunc):
    if "host" not in metafunc.fixturenames:
        return
    marker = metafunc.definition.get_closest_marker
    hosts = host_for_each_backend()
    if marker("host"):
        hosts = {kind: Host(kind) for kind in marker("host").args if kind == "bare" or Host(kind).backend != "none"}
    elif not hosts:
        raise pytest.UsageError("this machine has neither Landlock nor user namespaces")
    elif marker("once"):
        hosts = dict([*hosts.items()][:1])
    if marker("core") and not metafunc.config.getoption("native_abi"):
        hosts |= hosts_with_older_abis()
    if marker("backend"):
        hosts = {name: host for name, host in hosts.items() if host.backend in marker("backend").args}
    metafunc.parametrize("host", hosts.values(), ids=list(hosts))


def remove(folder):
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        subprocess.run(["chmod", "-R", "u+rwX", folder], check=True)
        subprocess.run(["rm", "-rf", folder], check=True)


@pytest.fixture(scope="session")
def stage(pytestconfig):
    """Copies of the built programs, so that no test can harm the originals, and the files that each box starts with."""
    set_child_subreaper = 36
    assert ctypes.CDLL(None).prctl(set_child_subreaper, ctypes.c_ulong(1), 0, 0, 0) == 0
    build = pytestconfig.getoption("build")
    top = Path(tempfile.mkdtemp(prefix="sbx-test.", dir=pytestconfig.getoption("scratch"))).resolve()
    try:
        shutil.copytree(build / "tests/bin", top / "helpers")
        for prefix in ("real", "any-abi"):
            for part in ("bin", "lib", "share"):
                if (build / part).exists():
                    shutil.copytree(build / part, top / prefix / part, symlinks=True)
            if supervisor := pytestconfig.getoption("supervisor"):
                shutil.copy(supervisor, top / prefix / "lib/sbx/sbx-supervisor")
        for program in (top / "helpers").glob("*-any-abi"):
            program.replace(top / "any-abi/bin" / program.name.removesuffix("-any-abi"))
        (top / "template").mkdir()
        subprocess.run(["sh", "-ec", TEMPLATE], cwd=top / "template", check=True,
                       env={"PATH": "/usr/bin:/bin", "HOME": str(top / "template/home")})
        yield top
    finally:
        remove(top)


@pytest.fixture(scope="session")
def sanitizer_reports(stage):
    reports = SanitizerReports(stage)
    yield reports
    reports.close()


@pytest.fixture
def turn(request, tmp_path_factory):
    """Keeps the other workers' tests away from one that is marked `alone`. The gate holds new ones while it waits."""
    shared = tmp_path_factory.getbasetemp().parent
    with open(shared / "running", "w") as running:
        with open(shared / "gate", "w") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            fcntl.flock(running, fcntl.LOCK_EX if request.node.get_closest_marker("alone") else fcntl.LOCK_SH)
        yield


@pytest.fixture
def box(turn, stage, host, sanitizer_reports):
    top = Path(tempfile.mkdtemp(prefix="box.", dir=stage))
    shutil.copytree(stage / "template", top, dirs_exist_ok=True)
    made = Box(top, stage / ("any-abi" if host.abi_limit else "real"), stage / "helpers", host)
    yield made
    made.close()
    reported = sanitizer_reports.take()
    remove(top)
    if reported:
        pytest.fail(reported, pytrace=False)


@pytest.fixture
def internet(box):
    if not has_namespaces():
        pytest.skip("needs a network namespace")
    made = Internet(box)
    yield made
    made.close()
