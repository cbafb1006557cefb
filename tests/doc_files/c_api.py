import shutil
from pathlib import Path


def make():
    shutil.copy(Path(__file__).parents[2] / "docs" / "examples" / "board.c", ".")
