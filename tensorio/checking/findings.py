"""Applying the rules to a model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._files import PathLike
from .._native import one_of
from .._onnx import failing_as, graphs_in
from .._text import printable
from ..errors import about
from .graph import Graph, label
from .rules import RULES, OpenShape, Rule

TARGETS = ("tidl", "snpe")
_UNCHECKED = "its shapes are not known before a run. If an input of the model has an open length, give it a fixed one"


@dataclass(frozen=True)
class Finding:
    """One rule that one node breaks. `node` is its name or, if it has none, its first output's."""

    node: str
    message: str
    rule: str
    remedy: str
    source: str
    sdk_versions: str

    def __str__(self) -> str:
        return printable(f"{self.node}: {self.message}")


@dataclass(frozen=True)
class Checked:
    """`findings` are those that remain; `unchecked` names the nodes whose shapes are too open to judge."""

    findings: tuple[Finding, ...]
    unchecked: tuple[str, ...] = ()
    fixed: tuple[Finding, ...] = ()
    output: Path | None = None

    @property
    def ok(self) -> bool:
        return not self.findings

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        lines = [f"fixed {finding}" for finding in self.fixed]
        for finding in self.findings:
            lines += [str(finding), f"  way round: {finding.remedy}"]
            lines += [f"  source: {finding.source}; SDK versions: {finding.sdk_versions}"]
        lines += [f"{printable(node)}: not checked; {_UNCHECKED}" for node in self.unchecked]
        if self.output:
            how = "it agrees with the source on random input" if self.fixed else "nothing was rewritten"
            lines.append(f"wrote {printable(self.output)}: {how}")
        if self.ok:
            lines.append(f"no known trap {'remains' if self.fixed else 'found'}; the converter may have other limits")
        return "\n".join(lines)


def check(model: PathLike, target: str) -> Checked:
    """Find the known traps of a vendor's converter, "tidl" or "snpe", in an ONNX file."""
    one_of(target, TARGETS, "target")
    graph = Graph.read(model)
    with about(model):
        return check_graph(graph.inlined(), target)


def check_graph(graph: Graph, target: str, nodes: Iterable[Any] | None = None) -> Checked:
    """By default all nodes are checked, those inside an If or a Loop too."""
    hidden = []
    if nodes is None:
        nodes = [node for part in graphs_in(graph.model.graph) for node in part.node]
        # A function of another opset is not inlined.
        operators = {operator for rule in RULES if rule.target == target for operator in rule.operators}
        hidden = [label(node) for body in graph.model.functions for node in body.node if node.op_type in operators]
    results = [(label(node), finding) for node in nodes for _, finding in broken_rules(graph, target, node)]
    unchecked = dict.fromkeys([*(name for name, finding in results if finding is None), *hidden])
    return Checked(tuple(finding for _, finding in results if finding), tuple(unchecked))


def broken_rules(graph: Graph, target: str, node: Any) -> Iterator[tuple[Rule, Finding | None]]:
    """The finding is None where the rule cannot be judged."""
    for rule in RULES:
        if rule.target == target and node.op_type in rule.operators and node.domain in ("", "ai.onnx"):
            with failing_as(f"node {label(node)!r} is no valid {node.op_type}"):
                try:
                    problem = rule.test(graph, node)
                except OpenShape:
                    yield rule, None
                    continue
            if problem:
                remedy = rule.remedy + (" (--fix tries that)" if rule.rewrite else "")
                message = f"{node.op_type} {problem}"
                yield rule, Finding(label(node), message, rule.name, remedy, rule.source, rule.sdk_versions)
