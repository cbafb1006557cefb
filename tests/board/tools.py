import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]


def tool(name):
    found = shutil.which(name, path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return found or pytest.skip(f"{name} is not installed")


def run(*command, given=b"", status=0):
    done = subprocess.run(command, input=given, capture_output=True)
    assert done.returncode == status, (done.stdout + done.stderr).decode(errors="replace")
    return done.stderr if status else done.stdout
