"""Compares the reference with ONNX Runtime on ops that its quantisers write and that ONNX has no tests for.

quantised_ops.py OPSCOPE
"""

import itertools
import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from differential import run_onnxruntime, run_opscope
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def model_of(op, domain, x, operands, attributes):
    """One node. An operand is "x", an array, a TensorProto, or None if it is omitted."""
    names, weights = [], []
    for position, operand in enumerate(operands):
        names.append("" if operand is None else operand if isinstance(operand, str) else f"c{position}")
        if names[-1].startswith("c"):
            weights.append(operand if isinstance(operand, TensorProto) else numpy_helper.from_array(operand))
            weights[-1].name = names[-1]
    graph = helper.make_graph(
        [helper.make_node(op, names, ["y"], "node", domain=domain, **attributes)],
        "case",
        [helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        weights,
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def quantised(model, per_channel, folder):
    # Seven-bit weights avoid the saturation that docs/known-faults.md describes.
    onnx.save(model, folder / "float.onnx")
    quantize_dynamic(folder / "float.onnx", folder / "int8.onnx", per_channel=per_channel, reduce_range=True)
    return onnx.load(folder / "int8.onnx")


def lstm_cases(folder):
    for direction, per_channel, lengths in itertools.product(
        ("forward", "reverse", "bidirectional"), (False, True), (None, [3, 1], [2, 2])
    ):
        count, x = 1 + (direction == "bidirectional"), normal(3, 2, 5)
        operands = ["x", normal(count, 12, 5), normal(count, 12, 3), normal(count, 24)]
        operands += [lengths and np.array(lengths, np.int32), normal(count, 2, 3), normal(count, 2, 3)]
        model = model_of("LSTM", "", x, operands, {"direction": direction, "hidden_size": 3})
        yield quantised(model, per_channel, folder), x


def attention_cases(folder):
    for causal, per_channel, mask in itertools.product((0, 1), (False, True), (None, [4, 2], [[1, 1, 1, 0]] * 2)):
        x = normal(2, 4, 8)
        operands = ["x", normal(8, 24) / 3, normal(24), mask and np.array(mask, np.int32)]
        model = model_of("Attention", "com.microsoft", x, operands, {"num_heads": 2, "unidirectional": causal})
        yield quantised(model, per_channel, folder), x


def embedding_cases(folder):
    for segments in (False, True):
        x = RANDOM.integers(0, 9, size=(2, 4), dtype=np.int32)
        kinds, table = (x % 2, normal(2, 8)) if segments else (None, None)
        operands = ["x", kinds, normal(9, 8), normal(6, 8), table, normal(8), normal(8), np.ones_like(x)]
        model = model_of("EmbedLayerNormalization", "com.microsoft", x, operands, {"epsilon": 1e-5})
        model.graph.node[0].output.append("lengths")
        yield quantised(model, False, folder), x


def gather_cases(_):
    def integers(kind, *shape):
        low, high = {TensorProto.INT4: (-8, 8), TensorProto.UINT4: (0, 16), TensorProto.UINT8: (0, 256)}[kind]
        return helper.make_tensor("", kind, shape, RANDOM.integers(low, high, size=np.prod(shape)).tolist())

    def case(operands, **attributes):
        x = RANDOM.integers(-5, 5, size=(2, 3))
        return model_of("GatherBlockQuantized", "com.microsoft", x, operands, {"block_size": 16, **attributes}), x

    for kind, zeros, along, blocked in itertools.product((TensorProto.INT4, TensorProto.UINT4), (0, 1), (0, 1), (0, 1)):
        blocks = (40, 3) if blocked else (3, 40)
        operands = [integers(kind, 40, 40), "x", normal(*blocks)] + [integers(kind, *blocks)] * zeros
        yield case(operands, gather_axis=along, quantize_axis=blocked)
    for bits, zeros, blocks in itertools.product((4, 8), (0, 1), (2, 3)):
        if (bits, zeros, blocks) == (4, 1, 3):
            continue  # ONNX Runtime gets it wrong: `zeros` in docs/known-faults.md.
        operands = [integers(TensorProto.UINT8, 6, blocks * 2 * bits), "x", normal(6, blocks)]
        yield case(operands + [integers(TensorProto.UINT8, 6, -(-blocks * bits // 8))] * zeros, bits=bits)


def trouble(program, op, model, x, folder):
    if op not in [node.op_type for node in model.graph.node]:
        return "the quantiser did not write it"
    ours, theirs = run_opscope(program, model, x, folder), run_onnxruntime(model, x)
    if isinstance(ours, str) or theirs is None:
        return ours if isinstance(ours, str) else "ONNX Runtime refuses it"
    if ours.shape != theirs.shape:
        return f"the shape is {ours.shape}, not {theirs.shape}"
    error = np.abs(ours - theirs).max() / np.abs(theirs).max()
    return None if error <= 1e-5 else f"off by {error:.1e} of the largest value"


def main():
    logging.disable(logging.WARNING)
    families = {
        "DynamicQuantizeLSTM": lstm_cases,
        "QAttention": attention_cases,
        "QEmbedLayerNormalization": embedding_cases,
        "GatherBlockQuantized": gather_cases,
    }
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for op, cases in families.items():
            found = [trouble(sys.argv[1], op, model, x, folder) for model, x in cases(folder)]
            print(f"{op}: {found.count(None)} of {len(found)} nodes agree with ONNX Runtime")
            for index, why in enumerate(found):
                if why:
                    print(f"  case {index}: {why}")
                    failed = True
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
