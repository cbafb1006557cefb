"""An ONNX Runtime graph with its input and output bound to the reused arrays."""

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as states


def steps(case, reorder_codes):
    """The nodes from floats to the buffer, or back, as (operator, constant inputs, attributes)."""
    letters, order = "".join(case.split), case.buffer_order
    start, end = ([case.pads.get(letter, (0, 0))[side] for letter in order] for side in (0, 1))
    blocked_scales = case.block and case.scale_axis
    scaled_in = case.axes if reorder_codes else order
    if case.dtype == "float16":
        convert = (
            "Cast",
            [],
            {"to": helper.np_dtype_to_tensor_dtype(np.dtype(case.dtype if case.packs else "float32"))},
        )
    elif blocked_scales and not reorder_codes:
        return None
    else:
        scales = case.scales.ravel() if case.scale_axis else case.scales.reshape(())
        axis = {"axis": scaled_in.index(case.scale_axis)} if case.scale_axis else {}
        convert = (
            "QuantizeLinear" if case.packs else "DequantizeLinear",
            [scales, np.full(scales.shape, case.zero_point, case.dtype)],
            axis,
        )
    source, target = (letters, order) if case.packs else (order, letters)
    reorder = [("Reshape", [np.int64(list(case.split.values()) if case.packs else case.shape)], {})] * bool(case.block)
    reorder += [("Transpose", [], {"perm": [source.index(letter) for letter in target]})] * (letters != order)
    nodes = [convert, *reorder] if reorder_codes else [*reorder, convert]
    if any(start + end) and case.packs:
        # Pad has no 16-bit integers, so those are padded while they are floats.
        place = len(nodes) if case.dtype not in ("int16", "uint16") else len(nodes) - 1
        if place < len(nodes) and (reorder_codes or case.zero_point or any(case.pads.get(case.scale_axis, ()))):
            return None
        nodes.insert(place, ("Pad", [np.int64(start + end)], {}))
    elif any(start + end):
        nodes.append(("Slice", [np.int64(start), np.subtract(case.buffer_shape, end)], {}))
    return nodes if case.packs else nodes[::-1]


def ways(case, source, target, threads):
    if case.dtype == "int32":  # QuantizeLinear has no such output
        return
    source, target = (
        array.reshape(case.buffer_shape) if array.dtype == case.dtype else array for array in (source, target)
    )
    for reorder_codes in (True, False):
        if (chain := steps(case, reorder_codes)) is None:
            continue
        nodes, constants = [], []
        for i, (operator, inputs, attributes) in enumerate(chain):
            names = [f"constant{i}_{j}" for j in range(len(inputs))]
            constants += map(numpy_helper.from_array, inputs, names)
            nodes.append(helper.make_node(operator, [f"t{i}", *names], [f"t{i + 1}"], **attributes))
        ends = {"t0": source, f"t{len(chain)}": target}
        first, last = (
            [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)]
            for name, a in ends.items()
        )
        graph = helper.make_graph(nodes, "convert", first, last, constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        try:
            session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        except (states.NotImplemented, states.Fail):  # it lacks a type, or its optimiser breaks the graph
            continue
        binding = session.io_binding()
        for bind, (name, array) in zip((binding.bind_input, binding.bind_output), ends.items(), strict=True):
            bind(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
        yield lambda session=session, binding=binding: session.run_with_iobinding(binding)
