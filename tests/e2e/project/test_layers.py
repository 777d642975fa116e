"""The build refuses an include across a layer. A small project uses sbx's own CMake functions."""

import shutil
import subprocess

import pytest

FILES = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.22)
        project(layers LANGUAGES NONE)
        include(cmake/modules.cmake)
        foreach(name low middle middle_twin top)
          add_subdirectory(src/${name})
        endforeach()""",
    "src/low/CMakeLists.txt": "sbx_layer(low)",
    "src/middle/CMakeLists.txt": "sbx_layer(middle USES low)",
    "src/middle_twin/CMakeLists.txt": "sbx_layer(middle_twin USES low)",
    "src/top/CMakeLists.txt": "sbx_layer(top USES middle)",
    **{f"src/{layer}/a.h": "" for layer in ("low", "middle", "middle_twin", "top")},
}


@pytest.mark.parametrize("file, line, is_allowed", [
    ("top/b.cpp", '#include "middle/a.h"', True),
    ("top/b.cpp", '#include "low/a.h"', True),
    ("low/b.cpp", "#include <sys/stat.h>", True),
    ("low/b.cpp", '#include "middle/a.h"', False),
    ("low/inner/b.h", "  #  include <top/a.h>", False),
    ("top/b.cpp", '#include "middle_twin/a.h"', False),
    ("low/b.cpp", '#include "low/../top/a.h"', False),
    ("low/b.cpp", '#include "src/top/a.h"', False),
    ("low/b.cpp", '#include <vector>  // [0, n)\n#include "top/a.h"', False),
    ("low/b.cpp", '#include "low/a.h"  // [0, n)\n#include "top/a.h"', False)])
def test_a_layer_includes_only_those_that_it_uses(pytestconfig, tmp_path, file, line, is_allowed):
    shutil.copytree(pytestconfig.rootpath / "cmake", tmp_path / "cmake")
    for name, text in {**FILES, f"src/{file}": line}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    subprocess.run(["cmake", "-B", "build", "-G", "Ninja"], cwd=tmp_path, check=True, capture_output=True)
    built = subprocess.run(["cmake", "--build", "build"], cwd=tmp_path, capture_output=True, text=True)
    assert (built.returncode == 0) == is_allowed, built.stdout
    assert is_allowed or f"{file} includes" in " ".join(built.stdout.split())
