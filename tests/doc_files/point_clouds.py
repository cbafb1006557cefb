from pathlib import Path

from .tidl import make_scans


def make():
    make_scans()
    Path("site.csv").write_text("X,Y,Z,Intensity,Ring\n635619.851,5400000.007,406.5,9,31\n")
