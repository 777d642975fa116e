"""Real work: sbx is configured, built and tested inside sbx."""

import os
import shutil
from pathlib import Path

import pytest

from harness import PATIENCE


@pytest.mark.slow
@pytest.mark.once
def test_sbx_builds_and_passes_its_profile_tests_inside_sbx(box):
    shutil.copytree(Path(__file__).parents[3], box.workspace / "sbx",
                    ignore=shutil.ignore_patterns(".*", "build", "build-*"))
    result = box.sh(f"""
        cmake -S sbx -B build -G Ninja
        cmake --build build --parallel {os.cpu_count()} --target sbx sbx-shim profile_test
        ctest --test-dir build --tests-regex '^profile$' --no-tests=error --output-on-failure
        build/bin/sbx --version
    """, timeout=60 * PATIENCE).expect(0)
    assert "100% tests passed" in result.stdout and "sbx: " not in result.stderr
