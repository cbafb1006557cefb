"""The benchmark's options, and its table of ratios."""

import importlib
import statistics
from collections import defaultdict

import pytest

import tensorio as tio

from .cases import CASES, drawn_cases

NO_PEERS = ("tensorio", "tensorio_kept", "floor")
times = defaultdict(dict)  # microseconds by case and contender; None for a contender that is absent
groups = defaultdict(set)


def pytest_addoption(parser):
    parser.addoption("--draw", type=int, metavar="N", help="time N drawn cases instead, and list the worst first")
    parser.addoption("--seed", type=int, default=0, help="for --draw")
    parser.addoption("--threads", type=int, default=1, help="for every contender that has threads")


def pytest_configure(config):
    config.option.benchmark_quiet = True


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        option = metafunc.config.option
        cases = drawn_cases(option.draw, option.seed) if option.draw else CASES
        metafunc.parametrize("case", cases, ids=[case.name for case in cases], scope="module")


@pytest.fixture
def threads(request):
    return request.config.option.threads


class Race:
    """Times one contender on one case, for the table."""

    def __init__(self, benchmark):
        self.benchmark = benchmark

    def enter(self, case, contender, module, group, headline=False):
        """Returns the contender's module."""
        self.case, self.contender, self.benchmark.group = case, contender, case
        for name in [group] + ["headline"] * headline:
            groups[name].add(case)
        try:
            return importlib.import_module(module)
        except ModuleNotFoundError as error:
            times[case][contender] = None
            pytest.skip(f"{contender} is absent: {error}")

    def time(self, call):
        self.benchmark(call)
        if self.benchmark.stats:
            times[self.case][self.contender] = self.benchmark.stats.stats.min * 1e6


@pytest.fixture
def race(benchmark):
    return Race(benchmark)


def lead(row, leaving_out=()):
    """The fastest peer's time over tensorio's."""
    peers = [time for name, time in row.items() if time and name not in (*NO_PEERS, *leaving_out)]
    return min(peers) / row["tensorio"] if peers and "tensorio" in row else None


def over_floor(row):
    return row["tensorio"] / row["floor"]


def cell(row, name):
    if not row.get(name):
        return "absent" if name in row else "-"
    return f"{row[name]:.0f}" if row[name] >= 100 else f"{row[name]:.3g}"


def pytest_terminal_summary(terminalreporter, config):
    write = terminalreporter.write_line
    leads = {case: lead(row) for case, row in times.items() if lead(row)}
    write(f"\nMicroseconds, the best round of each; {tio.isa()} kernels, {config.option.threads} thread(s).")
    names = []
    for case in sorted(leads, key=leads.get) if config.option.draw else times:
        if not times[case].keys() <= set(names):
            names = list(
                dict.fromkeys(name for row in times.values() if row.keys() >= times[case].keys() for name in row)
            )
            write(f"\n| Case | {' | '.join(names)} | Lead |\n|---|{'--:|' * (len(names) + 1)}")
        ratio = f"{leads[case]:.1f}x" if case in leads else "-"
        write(f"| {case} | {' | '.join(cell(times[case], name) for name in names)} | {ratio} |")
    write("")
    write(
        "| Group | Lead, geometric mean | Least | Without numba_fixed | Least | The floor's own lead | Times the "
        "floor |"
    )
    write("|---|--:|--:|--:|--:|--:|--:|")
    for group, cases in groups.items():
        rows = [times[case] for case in cases if case in leads]
        cells = []
        for ratios in ([lead(row) for row in rows], [lead(row, ["numba_fixed"]) for row in rows]):
            cells += [statistics.geometric_mean(ratios), min(ratios)] if rows and all(ratios) else [None, None]
        floored = [row for row in rows if "floor" in row]
        for ratios in ([lead(row) * over_floor(row) for row in floored], [over_floor(row) for row in floored]):
            cells.append(ratios and statistics.geometric_mean(ratios))
        write(f"| {group} | {' | '.join(f'{ratio:.2f}x' if ratio else '-' for ratio in cells)} |")
