"""Judges the corpus's int8 models node by node against ONNX Runtime.

    quantised_corpus.py OPSCOPE MODELS

A value on a rounding boundary may move by one step between correct implementations, and that spreads downstream. So
each model is cut apart: every node reads ONNX Runtime's values, and its results must be within one step of theirs.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper


def every_value(model, inputs):
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    names = [name for node in model.graph.node for name in node.output if name]
    del exposed.graph.output[:]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return dict(zip(names, onnxruntime.InferenceSession(exposed.SerializeToString(), options).run(names, inputs)))


def cut_apart(model, values):
    """Makes every value an input, and gives each node's results new names as outputs."""
    graph = model.graph
    del graph.value_info[:], graph.output[:]
    for name, value in values.items():
        graph.input.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
        )
        graph.output.append(onnx.ValueInfoProto(name=name + ".ours"))
    for node in graph.node:
        node.output[:] = [name and name + ".ours" for name in node.output]


def count_wrong(program, folder, inputs_file, scratch):
    model, inputs = onnx.load(folder / "model.onnx"), dict(np.load(inputs_file))
    values = every_value(model, inputs)
    cut_apart(model, values)
    onnx.save(model, scratch / "cut.onnx")
    np.savez(scratch / "x.npz", **inputs, **values)
    command = [program, "run", scratch / "cut.onnx", "--inputs", scratch / "x.npz", "--save-outputs", scratch / "y.npz"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    ours, wrong = np.load(scratch / "y.npz"), 0
    for name, theirs in values.items():
        got, wanted = ours[name + ".ours"], theirs.astype(np.float64)
        allowed = (
            1e-5 * np.abs(wanted).max(initial=0) if theirs.dtype.kind == "f" else theirs.dtype in (np.int8, np.uint8)
        )
        if got.shape != theirs.shape or not np.allclose(got, wanted, rtol=0, atol=allowed):
            print(f"  {name} differs")
            wrong += 1
    print(f"{folder.name}, {inputs_file.name}: {len(values) - wrong} of {len(values)} values agree")
    return wrong


def main():
    program, models = sys.argv[1], Path(sys.argv[2])
    if not models.is_dir():
        print(f"Skipped the int8 models: the corpus, {models}, is not there.")
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        cases = sorted(models.glob("*int8*/inputs*.npz"))
        wrong = sum(count_wrong(program, case.parent, case, Path(scratch)) for case in cases)
    return 1 if wrong or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
