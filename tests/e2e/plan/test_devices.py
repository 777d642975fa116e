"""Devices that need a grant. A null device stands in for each, in a /dev that only the test sees."""

import os

import pytest

from harness import python
from hosts import has_namespaces

pytestmark = pytest.mark.skipif(os.geteuid() != 0 or not has_namespaces(), reason="needs to make and mount devices")

GPUS = ["/dev/nvidia0", "/dev/nvidia-caps/nvidia-cap2", "/dev/dri/renderD128", "/dev/kfd", "/dev/dxg"]
OTHER = "/dev/kvm"
OWN_DEV = f"""
    mount -t tmpfs none /dev && mkdir /dev/dri /dev/nvidia-caps
    for node in /dev/null {OTHER} {" ".join(GPUS)}; do mknod $node c 1 3; done
    exec "$@"
"""


def open_devices(box, backend, *flags):
    code = "print(*(path for path in args if not error_of(os.open, path, os.O_RDWR))); sys.exit(1)"
    return box.call("unshare", "--mount", "sh", "-ec", OWN_DEV, "-",
                    "sbx", "run", "--backend", backend, *flags, "--", *python(code, *GPUS, OTHER)).expect(1)


@pytest.mark.host("plain")
@pytest.mark.parametrize("backend", ["landlock", "namespace"])
def test_a_closed_device_names_the_flag_that_opens_it_and_no_other(box, backend):
    if backend == "landlock" and not box.host.abi:
        pytest.skip("no Landlock here")
    closed = open_devices(box, backend)
    assert closed.stdout.split() == []
    advice = [line.rpartition("allow with ")[2] for line in closed.stderr.splitlines()]
    assert advice == ["--allow gpu"] * len(GPUS) + [f"--write {OTHER}"]
    assert open_devices(box, backend, "--allow", "gpu").stdout.split() == GPUS
    assert open_devices(box, backend, "--write", OTHER).stdout.split() == [OTHER]


@pytest.mark.host("plain")
@pytest.mark.parametrize("flags", [["--deny", "/dev/dri"], ["--protect", "/dev/dri"], ["--deny", "/dev/dr*"],
                                   ["--protect", "/dev/dri/renderD128"]])
def test_a_restriction_holds_against_the_gpu_feature(box, flags):
    opened = open_devices(box, box.backend, "--allow", "gpu", *flags).stdout.split()
    assert opened == [path for path in GPUS if not path.startswith("/dev/dri")]
