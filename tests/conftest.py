import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import tensorio as tio
from tensorio._native import ffi, lib
from tensorio.cli import main

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=100, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), derandomize=False, max_examples=1000)
settings.load_profile("quick")


@pytest.fixture(params=["scalar", "avx2", "avx512", "neon"])
def isa(request):
    """Runs the test once with each instruction set that this CPU has."""
    before = tio.isa()
    if lib.tio_use_isa(request.param.encode(), ffi.NULL):
        pytest.skip(f"this CPU has no {request.param}")
    yield request.param
    lib.tio_use_isa(before.encode(), ffi.NULL)


@pytest.fixture(scope="session")
def real():
    """The folder of real vendor and sensor files, whose licences keep them out of this repository."""
    folder = Path(os.environ.get("TENSORIO_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real files are not here; set TENSORIO_TEST_DATA to their folder")
    return folder.resolve()


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command line in an empty folder and checks its exit status. Strings are split at blanks."""
    monkeypatch.chdir(tmp_path)

    def run(*parts, status=0):
        words = [word for part in parts for word in (part.split() if isinstance(part, str) else [str(part)])]
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr if status == 2 else result.stdout

    return run
