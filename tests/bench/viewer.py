"""Measures the viewer beside Python's onnx, in one run.

    viewer.py BUILD MODELS

MODELS holds resnet50/model.onnx, synth-10k.onnx and synth-100k.onnx. The viewer is timed from process start to exit
with --screenshot, which is a little more than its first frame. Python imports onnx, loads the file and infers shapes.
"""

import multiprocessing
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import measure

RUNS = 5
PEER = "import sys, onnx; onnx.shape_inference.infer_shapes(onnx.load(sys.argv[1]))"


def write_irregular(path, count):
    """No scopes and no repeats: most edges are short, and one in twenty reaches anywhere."""
    import numpy as np
    import onnx
    from onnx import helper

    rng = np.random.default_rng(0)

    def earlier(index):
        return f"v{rng.integers(index + 1) if rng.random() < 0.05 else max(index - rng.integers(8), 0)}"

    ops = [("Relu", 1), ("Tanh", 1), ("Neg", 1), ("Add", 2), ("Mul", 2), ("Max", 3)]
    nodes = []
    for index in range(count):
        op, arity = ops[rng.integers(len(ops))]
        nodes.append(helper.make_node(op, [earlier(index) for _ in range(arity)], [f"v{index + 1}"]))
    ends = [helper.make_tensor_value_info(f"v{i}", onnx.TensorProto.FLOAT, [1, 8]) for i in (0, count)]
    graph = helper.make_graph(nodes, "irregular", ends[:1], ends[1:])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)


def main():
    build, models = Path(sys.argv[1]), Path(sys.argv[2])
    with tempfile.TemporaryDirectory() as scratch:
        files = {"resnet50": models / "resnet50/model.onnx"}
        files |= {f"synth-{size}": models / f"synth-{size}.onnx" for size in ("10k", "100k")}
        for size, count in (("10k", 10_000), ("100k", 100_000)):
            files[f"irregular-{size}"] = Path(scratch) / f"irregular-{size}.onnx"
            # In a process of its own, since a child's peak memory starts from its parent's.
            writer = multiprocessing.Process(target=write_irregular, args=(files[f"irregular-{size}"], count))
            writer.start()
            writer.join()

        results = {}
        importing = min(measure([sys.executable, "-c", "import onnx"]).wall_seconds for _ in range(RUNS))
        print(f"Of Python's time, importing onnx takes {importing:.2f} s.")
        print(f"{'model':16}{'Python':>9}{'viewer':>9}{'ratio':>7}{'MiB':>6}{'flat':>9}{'MiB':>6}")
        for name, path in files.items():
            view = [build / "bin/opscope", "view", path, "--screenshot", Path(scratch) / "view.png"]
            commands = [[sys.executable, "-c", PEER, path], view, view + ["--flat"]]
            rounds = [[(used.wall_seconds, used.peak_mib) for used in map(measure, commands)] for _ in range(RUNS)]
            peer, grouped, flat = ([statistics.median(part) for part in zip(*runs)] for runs in zip(*rounds))
            results[name] = grouped + flat
            print(f"{name:16}{peer[0]:7.2f} s{grouped[0]:7.2f} s{grouped[0] / peer[0]:7.2f}{grouped[1]:6.0f}", end="")
            print(f"{flat[0]:7.2f} s{flat[1]:6.0f}", flush=True)
    for kind in ("synth", "irregular"):
        growth = [large / small for small, large in zip(results[f"{kind}-10k"], results[f"{kind}-100k"])]
        print(
            "{}, ten times the nodes: {:.1f}x time, {:.1f}x memory; flat {:.1f}x, {:.1f}x".format(kind, *growth),
            flush=True,
        )
    subprocess.run([build / "tests/opscope-bench-frames", files["synth-100k"]], check=True)


if __name__ == "__main__":
    main()
