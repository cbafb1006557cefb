"""Reading an ONNX model, asking about its tensors, and running any part of it."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .._arrays import Array
from .._files import PathLike, reading, require
from .._onnx import failing_as, onnx, read_model, reads, runtime
from ..errors import TensorIOError
from .shapes import Shape as Shape
from .shapes import Types, infer, type_of

Runner = Callable[[Mapping[str, Any]], dict[str, Any]]

# ONNX Runtime refuses a format newer than itself, whatever the model uses; before 4, weights had to be inputs.
_IR_VERSIONS = (4, 10)


def label(node: Any) -> str:
    """A node's name or, as that is optional, its first output's."""
    return str(node.name or next(iter(node.output), node.op_type))


def attributes(node: Any) -> dict[str, Any]:
    return {attribute.name: onnx().helper.get_attribute_value(attribute) for attribute in node.attribute}


class Graph:
    """A model, indexed by tensor name. `sources` are its files."""

    def __init__(self, model: Any, sources: Iterable[Path] = ()) -> None:
        self.model, self.sources = model, tuple(sources)
        self.nodes = list(model.graph.node)
        self.weights = {tensor.name: tensor for tensor in model.graph.initializer}
        self.weights |= {tensor.values.name: tensor for tensor in model.graph.sparse_initializer}
        self.inputs = [value.name for value in model.graph.input if value.name not in self.weights]
        self.producer: dict[str, int] = {}
        self.variables = set(self.inputs)  # whatever depends on an input
        for index, node in enumerate(self.nodes):
            needed = reads(node)
            for name in needed:
                if name not in self.producer and name not in self.weights and name not in self.variables:
                    raise TensorIOError(
                        f"node {label(node)!r} reads {name!r}, which nothing before it makes; "
                        "sort the nodes or export the model again"
                    )
            self.producer |= {name: index for name in node.output if name}
            if node.op_type.startswith("Random") or not self.variables.isdisjoint(needed):
                self.variables.update(filter(None, node.output))

    @classmethod
    def read(cls, path: PathLike) -> "Graph":
        with reading(path) as file, failing_as("expected a whole ONNX model, with any weight files beside it"):
            model, sources = read_model(file)
            onnx().load_external_data_for_model(model, str(file.parent))
            return cls(model, sources)

    @property
    def opset(self) -> int:
        return max((entry.version for entry in self.model.opset_import if entry.domain in ("", "ai.onnx")), default=1)

    @cached_property
    def _inferred(self) -> tuple[Types, dict[str, Array]]:
        with failing_as("its shapes cannot be inferred"):
            return infer(self)

    def inlined(self) -> "Graph":
        """The graph with the nodes of its local functions in place of their calls."""
        if not self.model.functions:
            return self
        with failing_as("its local functions cannot be expanded"):
            return Graph(require("onnx.inliner", "onnx").inline_local_functions(self.model), self.sources)

    def _type(self, name: str) -> tuple[int, Shape | None]:
        declared = [value for value in self.model.graph.input if value.name == name]
        return type_of(declared[0]) if declared else self._inferred[0].get(name, (0, None))

    def shape(self, name: str) -> Shape | None:
        return self._type(name)[1]

    def dtype(self, name: str) -> np.dtype[Any]:
        """float32 where the model does not say."""
        with failing_as(f"tensor {name!r} has an unknown element type"):
            dtype: np.dtype[Any] = onnx().helper.tensor_dtype_to_np_dtype(self._type(name)[0] or 1)
            return dtype

    def set_input_shapes(self, shapes: Mapping[str, Sequence[int]]) -> None:
        """Close the lengths that the model leaves open."""
        for value in self.model.graph.input:
            for dim, length in zip(value.type.tensor_type.shape.dim, shapes.get(value.name, ()), strict=False):
                dim.dim_value = length
        vars(self).pop("_inferred", None)

    def is_constant(self, name: str) -> bool:
        return name in self.weights or (name in self.producer and name not in self.variables)

    def constant(self, name: str) -> Array | None:
        """A tensor's value, if no input has a say in it."""
        if not self.is_constant(name):
            return None
        if name in self.weights:
            return np.asarray(onnx().numpy_helper.to_array(self.weights[name]))
        return np.asarray(self.runner(self.ancestors([name], ()), {}, [name])({})[name])

    def stated_shape(self, name: str) -> Array | None:
        """The value of a tensor that gives a shape, if constants and the inputs' fixed shapes settle it."""
        return self.constant(name) if self.is_constant(name) else self._inferred[1].get(name)

    def computable(self, given: Iterable[str]) -> set[str]:
        """The tensors that follow from these."""
        known = {*given, *self.weights}
        for node in self.nodes:
            if known.issuperset(reads(node)):
                known.update(node.output)
        return known

    def ancestors(self, names: Iterable[str], known: Container[str]) -> list[Any]:
        """The nodes that make these tensors out of the known ones, in order."""
        found: set[int] = set()
        pending = list(names)
        while pending:
            name = pending.pop()
            if name not in known and name in self.producer and (index := self.producer[name]) not in found:
                found.add(index)
                pending += reads(self.nodes[index])
        return [self.nodes[index] for index in sorted(found)]

    def runner(self, nodes: Sequence[Any], examples: Mapping[str, Any], outputs: Sequence[str]) -> Runner:
        """A function that runs these nodes alone, on inputs of the same types as `examples`."""
        library, ort = onnx(), runtime()
        failure = f"ONNX Runtime cannot compute {', '.join(map(repr, outputs[:3]))}"
        with failing_as(failure):
            part = library.ModelProto(opset_import=self.model.opset_import, functions=self.model.functions)
            part.ir_version = int(np.clip(self.model.ir_version, *_IR_VERSIONS))
            part.graph.name = "part"
            part.graph.node.extend(nodes)
            part.graph.input.extend(_declaration(name, value) for name, value in examples.items())
            part.graph.output.extend(library.ValueInfoProto(name=name) for name in outputs)
            used = {*outputs, *(name for node in nodes for name in reads(node))}
            for name in self.weights.keys() & used.difference(examples):
                dense = isinstance(self.weights[name], library.TensorProto)
                (part.graph.initializer if dense else part.graph.sparse_initializer).append(self.weights[name])
            options = ort.SessionOptions()
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
            options.enable_cpu_mem_arena = False  # a result would keep its session's whole arena alive
            options.log_severity_level = 4
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            session = ort.InferenceSession(part.SerializeToString(), options, ["CPUExecutionProvider"])
        names = list(examples)

        def run(values: Mapping[str, Any]) -> dict[str, Any]:
            with failing_as(failure):
                return dict(zip(outputs, session.run(None, {name: values[name] for name in names}), strict=True))

        return run


def _declaration(name: str, example: Any) -> Any:
    helper = onnx().helper
    if isinstance(example, list):
        element = helper.np_dtype_to_tensor_dtype(example[0].dtype) if example else 1
        return helper.make_tensor_sequence_value_info(name, element, None)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(example.dtype), [None] * example.ndim)
