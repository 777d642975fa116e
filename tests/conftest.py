"""The options of the end-to-end tests. With no path given, pytest looks for options only this deep."""

from pathlib import Path


def pytest_addoption(parser):
    parser.addoption("--build", type=Path, default=Path(__file__).parents[1] / "build", help="the build folder")
    parser.addoption("--scratch", default="/var/tmp", help="where tests keep files; not /tmp, which a run may write")
    parser.addoption("--slow", action="store_true", help="also run the tests that take minutes")
    parser.addoption("--sanitized", action="store_true", help="the build is one for the sanitizers")
    parser.addoption("--supervisor", type=Path, help="a supervisor for the thread sanitizer, in place of the build's")
    parser.addoption("--native-abi", action="store_true", help="do not repeat the core tests at older Landlock ABIs")
