import pytest

import tensorio as tio
from tests.board.tools import STRICT, run, tool


@pytest.fixture(scope="session")
def core(tmp_path_factory):
    """The sources that the package hands over."""
    folder = tmp_path_factory.mktemp("handed") / "core"
    tio.board.write_sources(folder)
    return folder


@pytest.fixture(scope="session")
def installed(core):
    """The prefix into which CMake installed those sources, built once and for size."""
    cmake, build, prefix = tool("cmake"), core.parent / "build", core.parent / "prefix"
    run(cmake, "-S", core, "-B", build, "-DCMAKE_BUILD_TYPE=MinSizeRel", "-DCMAKE_INSTALL_LIBDIR=lib")
    run(cmake, "--build", build, "--parallel", "2")
    run(cmake, "--install", build, "--prefix", prefix)
    return prefix


@pytest.fixture
def build(installed, tmp_path, monkeypatch):
    """Compiles and links a program in an empty folder, with warnings as errors."""
    monkeypatch.chdir(tmp_path)

    def build(source, *flags, compiler="cc"):
        library = [f"-I{installed / 'include'}", f"-L{installed / 'lib'}", "-ltensorio", "-lm"]
        run(tool(compiler), *STRICT, *flags, "-I.", source, *library, "-o", "program")
        return "./program"

    return build
