"""Estimate NEON cycles per element without a board: llvm-mca on the instructions that qemu saw one call execute.

It assumes that every load hits the first-level cache and every branch is predicted.
Needs aarch64-linux-gnu-gcc, qemu-user and llvm.
"""

import math
import re
import subprocess
import tempfile
from pathlib import Path

BENCH = Path(__file__).parent
CPUS = ("cortex-a72", "cortex-a53")
CASES = {
    "pack planes, int8": ("pack", 1, 3, 16, 432, 0, 0),
    "pack planes, int16": ("pack", 2, 3, 16, 432, 0, 0),
    "pack points of 4 fields to planes, int16": ("pack", 2, 4, 4, 2048, 1, 0),
    "pack 3 channels, HWC to CHW, int8": ("pack", 1, 3, 16, 512, 1, 0),
    "pack 64 channels, HWC to CHW, int8": ("pack", 1, 64, 4, 224, 1, 0),
    "pack planes to blocks of 16, int8": ("pack", 1, 32, 8, 224, 0, 16),
    "pack 4 planes to points, int16": ("pack", 2, 4, 4, 2048, 0, 4),
    "unpack planes, int8": ("unpack", 1, 3, 16, 432, 0, 0),
    "unpack 64 channels, CHW to HWC, int8": ("unpack", 1, 64, 4, 224, 1, 0),
    "unpack blocks of 16 to planes, int8": ("unpack", 1, 32, 8, 224, 0, 16),
    "unpack points of 4 fields to planes, int16": ("unpack", 2, 4, 4, 2048, 0, 4),
}


def output(*command, text=None):
    return subprocess.run(
        [str(word) for word in command], input=text, capture_output=True, text=True, check=True
    ).stdout


def disassemble(program):
    """The instruction at each address, with jump targets made a label and calls plain jumps, and mark()'s address."""
    listing = output("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", program)
    instructions = {}
    for address, text in re.findall(r"^ +([0-9a-f]+):\t([^/\n]*)", listing, re.MULTILINE):
        instructions[int(address, 16)] = re.sub(r"^bl(r?)\t", r"b\1\t", re.sub(r"[0-9a-f]+ <.*", "target", text))
    return instructions, int(re.search(r"([0-9a-f]+) <mark>:", listing)[1], 16)


def executed(program, arguments, mark):
    """The addresses run between the two marks."""
    log = program.with_suffix(".log")
    output("qemu-aarch64", "-cpu", CPUS[0], "-singlestep", "-d", "exec,nochain", "-D", log, program, *arguments)
    addresses = [int(address, 16) for address in re.findall(r"\[\w+/(\w+)/", log.read_text())]
    start = addresses.index(mark) + 1
    return addresses[start : addresses.index(mark, start)]


def main():
    with tempfile.TemporaryDirectory() as folder:
        program, core = Path(folder) / "case", BENCH.parent / "csrc"
        output(
            "aarch64-linux-gnu-gcc",
            "-O3",
            "-DNDEBUG",
            "-static",
            f"-I{core}",
            "-o",
            program,
            BENCH / "neon_case.c",
            *core.glob("*.c"),
            "-lm",
        )
        instructions, mark = disassemble(program)
        print(f"| Case | Instructions | {' | '.join(CPUS)} |\n|---|--:|--:|--:|")
        for name, arguments in CASES.items():
            trace = [instructions[address] for address in executed(program, arguments, mark)]
            counts = [len(trace)]
            for cpu in CPUS:
                options = "-mtriple=aarch64", f"-mcpu={cpu}", "-iterations=1", "-all-views=false", "-summary-view"
                counts.append(
                    int(
                        re.search(
                            r"Total Cycles: +(\d+)", output("llvm-mca", *options, text="\n".join(["target:", *trace]))
                        )[1]
                    )
                )
            print(f"| {name} | {' | '.join(f'{count / math.prod(arguments[2:5]):.2f}' for count in counts)} |")


if __name__ == "__main__":
    main()
