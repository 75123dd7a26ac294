"""Compares the reference with ONNX Runtime on seeded random nodes.

    differential.py OPSCOPE [CASES_PER_OP] [SEED]

Where the two disagree, a third opinion settles it: NumPy code that follows the specification's formula, or ONNX's own
reference implementation. A disagreement that is not settled in our favour fails the run.
"""

import collections
import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from random_nodes import GENERATORS


def make_model(case):
    names = ["x"] + ["" if operand is None else f"c{i}" for i, operand in enumerate(case.constants)]
    weights = [numpy_helper.from_array(c, name) for c, name in zip(case.constants, names[1:]) if name]
    graph = helper.make_graph(
        [helper.make_node(case.op, names, ["y"], **case.attributes)],
        "case",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, case.x.shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        weights,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", case.opset)], ir_version=10)


def run_opscope(program, model, x, folder):
    """The result, or the refusal's text."""
    onnx.save(model, folder / "model.onnx")
    np.savez(folder / "x.npz", x=x)
    command = [program, "run", folder / "model.onnx", "--inputs", folder / "x.npz", "--save-outputs", folder / "y.npz"]
    finished = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    return np.load(folder / "y.npz")["y"] if finished.returncode == 0 else finished.stderr


def run_onnxruntime(model, x):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"x": x})[0]
    except Exception:  # noqa: BLE001 - its errors share no base class
        return None


def pool_by_formula(case):
    """The windows of the specification's output-size formulas, one by one."""
    given, x = case.attributes, case.x.astype(np.float64)
    rank = x.ndim - 2
    axes = []  # For each axis and each window: the real indices in it, and how many of its taps are real or padding.
    for axis, size in enumerate(x.shape[2:]):
        stride, dilation = given["strides"][axis], given.get("dilations", [1] * rank)[axis]
        extent = (given["kernel_shape"][axis] - 1) * dilation + 1
        before, after = given.get("pads", [0] * 2 * rank)[axis::rank]
        mode = given.get("auto_pad", "NOTSET")
        if mode.startswith("SAME"):
            total = max((-(-size // stride) - 1) * stride + extent - size, 0)
            before = total // 2 if mode == "SAME_UPPER" else total - total // 2
            after = total - before
        room = size + before + after - extent
        count = (-(-room // stride) if given.get("ceil_mode") else room // stride) + 1
        starts = [o * stride - before for o in range(count) if o * stride - before < size]
        taps = [range(start, start + extent, dilation) for start in starts]
        axes.append([([i for i in t if 0 <= i < size], sum(i < size + after for i in t)) for t in taps])
    y = np.empty(x.shape[:2] + tuple(len(windows) for windows in axes))
    for index in itertools.product(*(range(len(windows)) for windows in axes)):
        chosen = [windows[i] for windows, i in zip(axes, index)]
        window = x[np.ix_(range(x.shape[0]), range(x.shape[1]), *(real for real, _ in chosen))].reshape(
            *x.shape[:2], -1
        )
        if case.op == "MaxPool":
            y[(..., *index)] = window.max(-1)
        elif case.op == "LpPool":
            y[(..., *index)] = (np.abs(window) ** given["p"]).sum(-1) ** (1 / given["p"])
        else:
            padded = np.prod([taps for _, taps in chosen])
            y[(..., *index)] = window.sum(-1) / (padded if given["count_include_pad"] else window.shape[-1])
    return y


def same_transposed_by_formula(case):
    """The specification makes the output `input * stride` long, also where that takes negative padding."""
    given, x, w = case.attributes, case.x.astype(np.float64), case.constants[0]
    groups, sizes = given["group"], [size * stride for size, stride in zip(x.shape[2:], given["strides"])]
    totals = [kernel - stride for kernel, stride in zip(w.shape[2:], given["strides"])]
    before = np.array([total // 2 if given["auto_pad"] == "SAME_UPPER" else total - total // 2 for total in totals])
    x, w = x.reshape(x.shape[0], groups, -1, *x.shape[2:]), w.reshape(groups, -1, *w.shape[1:])
    y = np.zeros((x.shape[0], groups * w.shape[2], *sizes))
    for source, tap in itertools.product(np.ndindex(x.shape[3:]), np.ndindex(w.shape[3:])):
        target = np.multiply(source, given["strides"]) + tap - before
        if ((target >= 0) & (target < sizes)).all():
            y[(..., *target)] += np.einsum("ngi,gio->ngo", x[(..., *source)], w[(..., *tap)]).reshape(y.shape[:2])
    return y + sum(bias.reshape(-1, *[1] * len(sizes)) for bias in case.constants[1:])


def third_opinion(case, model):
    try:
        if case.op.endswith("Pool"):
            return pool_by_formula(case)
        if case.op == "ConvTranspose" and case.attributes.get("auto_pad", "").startswith("SAME"):
            return same_transposed_by_formula(case)
        return ReferenceEvaluator(model).run(None, {"x": case.x})[0]
    except Exception:  # noqa: BLE001 - having no opinion leaves the case unsettled
        return None


def agree(ours, theirs):
    if isinstance(ours, str) or theirs is None or ours.shape != theirs.shape:
        return False
    largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    return np.allclose(ours, theirs, rtol=0, atol=1e-5 * max(largest, 1), equal_nan=True)


def main():
    program = sys.argv[1]
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 200
    seed = int(sys.argv[3]) if len(sys.argv) > 3 else 0
    unsettled = 0
    with tempfile.TemporaryDirectory() as folder:
        for number, (family, generate) in enumerate(GENERATORS.items()):
            tally = collections.Counter()
            for index in range(count):
                case = generate(np.random.default_rng([seed, number, index]))
                model = make_model(case)
                theirs = run_onnxruntime(model, case.x)
                if theirs is None:
                    tally["refused by ONNX Runtime"] += 1
                    continue
                ours = run_opscope(program, model, case.x, Path(folder))
                if agree(ours, theirs):
                    tally["agree"] += 1
                elif agree(ours, third_opinion(case, model)):
                    tally["settled in our favour"] += 1
                else:
                    tally["UNSETTLED"] += 1
                    shown = ours.strip() if isinstance(ours, str) else ours.shape
                    print(f"{family} case {index}: {case}\n  we give {shown}, ONNX Runtime {theirs.shape}")
            unsettled += tally["UNSETTLED"] + (tally["agree"] < count / 2)
            print(f"{family}: " + ", ".join(f"{n} {outcome}" for outcome, n in tally.most_common()), flush=True)
    return 1 if unsettled else 0


if __name__ == "__main__":
    sys.exit(main())
