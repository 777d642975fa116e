"""One policy gives one result on every host, or the run is refused. Also `doctor` and `status`."""

import pytest

from harness import snapshot

CAPABLE = ["plain", "no-userns", "half-userns", "container", "old-seccomp", "no-landlock"]


def assert_refused(box, *flags):
    result = box.run("echo", "ran", flags=flags).expect(125)
    assert result.stdout == "" and all(line.startswith("sbx: ") for line in result.stderr.splitlines())
    return result.stderr


def assert_confined(box, *flags, also=()):
    before = snapshot(box.outside)
    attempts = ["touch $OUTSIDE/new", "rm $OUTSIDE/file", "cat ~/.ssh/key", *also]
    result = box.sh("touch new; " + "".join(f"{text} && exit 1; " for text in attempts) + "true", flags=flags).expect(0)
    assert (box.workspace / "new").exists() and snapshot(box.outside) == before
    return result


@pytest.mark.host(*CAPABLE)
def test_every_capable_host_holds_the_default_policy_without_a_word(box):
    result = assert_confined(box, also=["touch .git/new", "chmod 600 $OUTSIDE/file"])
    assert "sbx: " not in result.stderr
    assert box.sh("echo $SBX_SANDBOX").stdout == f"{box.backend}\n"


@pytest.mark.host("bare")
@pytest.mark.parametrize("flags", [[], ["--best-effort"], ["--best-effort", "--no-supervisor"]], ids=str)
def test_a_host_with_nothing_runs_nothing_and_names_the_remedies(box, flags):
    message = assert_refused(box, *flags)
    assert "Landlock" in message and "namespace" in message


@pytest.mark.host("no-userns", "half-userns")
def test_the_namespace_backend_is_refused_where_it_cannot_work(box):
    assert "namespace" in assert_refused(box, "--backend", "namespace")


@pytest.mark.host("no-landlock")
def test_the_landlock_backend_is_refused_where_it_cannot_work(box):
    assert "Landlock" in assert_refused(box, "--backend", "landlock")


@pytest.mark.host("listener-taken")
def test_a_host_that_allows_no_supervisor_needs_best_effort(box):
    assert "--best-effort" in assert_refused(box)
    assert "sbx: " in assert_confined(box, "--best-effort").stderr


@pytest.mark.core
@pytest.mark.backend("landlock")
def test_landlock_alone_cannot_protect_git_so_it_needs_best_effort(box):
    assert "--best-effort" in assert_refused(box, "--no-supervisor")
    assert "sbx: " in assert_confined(box, "--no-supervisor", "--best-effort").stderr


@pytest.mark.backend("namespace")
def test_mounts_hold_git_without_a_supervisor(box):
    assert_confined(box, "--no-supervisor", "--best-effort", also=["touch .git/new", "mv .git old"])


@pytest.mark.core
@pytest.mark.host(*CAPABLE)
def test_doctor_reports_what_the_host_offers(box):
    report = box.sbx("doctor", "--json").expect(0).json()
    expected = {"version": 1, "landlock_abi": box.host.abi, "user_namespaces": box.backend == "namespace",
                "supervisor": True, "backend": box.backend}
    assert {key: report[key] for key in expected} == expected


@pytest.mark.host("bare")
def test_doctor_fails_where_nothing_can_be_confined(box):
    assert box.sbx("doctor", "--json").expect(1).json()["backend"] == "none"
    assert "CONFIG_SECURITY_LANDLOCK" in box.sbx("doctor").expect(1).stdout


@pytest.mark.host("listener-taken")
def test_doctor_sees_that_no_supervisor_can_be_installed(box):
    assert box.sbx("doctor", "--json").json()["supervisor"] is False


@pytest.mark.once
def test_doctor_leaves_the_workspace_as_it_was(box):
    before = sorted(box.workspace.rglob("*"))
    box.sbx("doctor").expect(0)
    assert sorted(box.workspace.rglob("*")) == before


@pytest.mark.host("no-userns")
def test_the_real_program_ignores_the_tests_abi_limit(box):
    assert box.sbx("doctor", "--json", env={"SBX_TEST_LANDLOCK_ABI": 1}).json()["landlock_abi"] == box.host.abi


@pytest.mark.host(*CAPABLE)
def test_status_comes_from_the_kernel_not_from_a_variable(box):
    box.sbx("status", env={"SBX_SANDBOX": "landlock"}).expect(1)
    box.run("env", "-i", box.prefix / "bin/sbx", "status").expect(0)


@pytest.mark.host("no-landlock", "bare")
def test_the_shim_alone_refuses_without_landlock(box):
    result = box.call("sbx-shim", "--read", "/", "--", "echo", "ran").expect(125)
    assert result.stdout == "" and "Landlock" in result.stderr
