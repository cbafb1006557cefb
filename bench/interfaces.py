"""Each feature through C, Python and the command line, on a small cloud, a full sweep and ten sweeps."""

import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

import tensorio as tio

from .test_pillars import RANGE, SIZE, sweep

BENCH = Path(__file__).resolve().parent
PILLARS = "--features ti10 --order FTP --point-range 0,-39.68,-3,69.12,39.68,1 --voxel-size 0.16,0.16,4"


def best(call):
    first = timeit.timeit(call, number=1)
    return min(first, *timeit.repeat(call, number=1, repeat=max(2, min(int(0.3 / first), 200))))


def command(line):
    program = Path(sys.executable).with_name("tensorio")
    return best(lambda: subprocess.run([program, *line.split()], check=True, stdout=subprocess.DEVNULL))


def times(cloud):
    """Seconds by feature and interface."""
    spec = tio.tidl.spec(width=len(cloud) // 100, height=100, channels=4, dtype="int16", pad_left=1, in_scale=0.0025)
    features = tio.tidl.spec(width=16000, height=32, channels=10, dtype="int16", in_scale=0.0025)
    pillars = tio.points.Pillars(RANGE, SIZE, 32, 16000, "ti10")
    buffer, decorated = tio.points.pack(spec, cloud), np.ones(features.nbytes, np.uint8)
    back = tio.points.unpack(spec, buffer, fields=4)
    tio.Model([spec]).save("slots.json")
    tio.Model([features]).save("pillars.json")
    cloud.tofile("scan.bin")
    np.savetxt("scan.csv", cloud, "%.3f", ",", header="x,y,z,intensity", comments="")
    in_c = subprocess.run(["./interfaces", "scan.bin"], check=True, capture_output=True).stdout.split()
    return {
        **dict(zip([(name, "C") for name in ("pack", "unpack", "pillars")], map(float, in_c), strict=True)),
        ("pack", "Python"): best(lambda: tio.points.pack(spec, cloud, buffer)),
        ("unpack", "Python"): best(lambda: tio.points.unpack(spec, buffer, fields=4)),
        ("pillars", "Python"): best(lambda: pillars.pack(cloud, features, decorated, order="FTP")),
        ("measure", "Python"): best(lambda: tio.points.measure(spec, cloud)),
        ("fit", "Python"): best(lambda: tio.Encoding.fit(cloud, "int16", axis=1)),
        ("read CSV", "Python"): best(lambda: tio.points.read("scan.csv")),
        ("compare", "Python"): best(lambda: tio.compare(cloud, back)),
        ("picture", "Python"): best(spec._repr_svg_),
        ("pack", "command"): command("pack scan.bin --columns 4 -o buffer --spec slots.json"),
        ("unpack", "command"): command("unpack buffer --columns 4 -o back.npy --spec slots.json"),
        ("pillars", "command"): command(f"pack scan.bin --columns 4 -o features --spec pillars.json {PILLARS}"),
        ("fit", "command"): command("fit scan.bin --columns 4 --dtype int16"),
        ("picture", "command"): command("show slots.json --picture out.svg"),
        ("header", "command"): command("header slots.json -o out.h"),
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        core = BENCH.parent / "csrc"
        subprocess.run(
            ["cc", "-O3", f"-I{core}", BENCH / "interfaces.c", *core.glob("*.c"), "-lm", "-o", "interfaces"], check=True
        )
        columns = [times(cloud) for cloud in (sweep()[::100].copy(), sweep(), np.tile(sweep(), (10, 1)))]
        print("| Feature | Interface | 1,200 points | 120,000 | 1,200,000 |\n|---|---|--:|--:|--:|")
        for key in sorted(columns[0], key=lambda key: key[0]):
            cells = (np.format_float_positional(column[key] * 1e3, 3, fractional=False, trim="-") for column in columns)
            print(f"| {' | '.join([*key, *cells])} |")

        Path("scans").mkdir()
        scan = sweep()
        for number in range(1000):
            scan.tofile(f"scans/{number}.bin")
        geometry = "--width 1200 --height 100 --channels 4 --dtype int16 --in-scale 0.003"
        print(f"\nA folder of 1,000 sweeps: {command(f'pack scans --columns 4 -o buffers {geometry}'):.2f} s")


if __name__ == "__main__":
    main()
