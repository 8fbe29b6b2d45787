import os
import subprocess
from pathlib import Path

import numpy  # noqa: F401  (first, so that conda's libraries get their own C++ run time)
import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def build_dir():
    return Path(os.environ.get("PLAIT_BUILD_DIR", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def installed(build_dir, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("installed")
    subprocess.run(["cmake", "--install", build_dir, "--prefix", prefix], check=True)
    return prefix


@pytest.fixture
def build_program(installed, tmp_path):
    """Builds C++ source as a user would: outside the checkout, against the installed library."""

    def build(source):
        folder = tmp_path / "program"
        folder.mkdir()
        (folder / "main.cpp").write_text(source)
        (folder / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 4.4)\n"
            "project(app CXX)\n"
            "find_package(plait REQUIRED)\n"
            "add_executable(app main.cpp)\n"
            "target_link_libraries(app plait::plait)\n"
        )
        for arguments in ([".", "-GNinja", f"-DCMAKE_PREFIX_PATH={installed}"], ["--build", "."]):
            subprocess.run(["cmake", *arguments], cwd=folder, check=True)
        return folder / "app"

    return build
