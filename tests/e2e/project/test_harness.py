"""The imitated hosts and the process tracking that the other tests rely on."""

import pytest

from harness import python, wait_until
from hosts import KINDS


@pytest.mark.host(*KINDS)
def test_an_imitated_host_offers_what_its_kind_says(box):
    mounts = box.call("unshare", "-Urmpf", "--mount-proc", "true")
    assert (mounts.returncode == 0) == (box.backend == "namespace")
    landlock = box.call(*python("syscall(444, 0, 0, 1)"))
    assert (landlock.returncode == 0) == (box.host.abi > 0)


@pytest.mark.once
def test_an_orphan_in_a_new_session_counts_as_running(box):
    box.prepare("setsid sleep 600 > /dev/null 2>&1 &")
    assert len(box.running()) == 1
    box.close()
    wait_until(lambda: not box.running())


@pytest.mark.skipif("not config.getoption('sanitized')", reason="only a build for the sanitizers has these faults")
@pytest.mark.parametrize("fault, words", [("overrun", "heap-buffer-overflow"), ("overflow", "signed integer overflow")])
def test_a_sanitizers_report_from_the_supervisor_is_heard(box, sanitizer_reports, fault, words):
    box.run("mkdir", "harmless").expect(0)
    assert sanitizer_reports.take() == ""
    box.run("mkdir", f"planted-{fault}").expect(125)
    report = sanitizer_reports.take()
    assert words in report and "/sbx-supervisor+0x" in report


def test_the_core_tests_for_older_kernels_exist(pytestconfig):
    top = pytestconfig.rootpath
    lines = (top / "scripts/vm/core-tests.txt").read_text().splitlines()
    tests = [line.split("[")[0].split("::") for line in lines if line and not line.startswith("#")]
    assert tests
    assert [name for file, name in tests if f"def {name}(" not in (top / "tests/e2e" / file).read_text()] == []
