"""Times 100,000 GraphBuilder calls beside onnx.helper making the same nodes: building.py BUILD [MODELS]"""

import gc
import sys
import time
from pathlib import Path
from statistics import median

from measuring import Targets, hardware, output_of, print_header, print_row
from onnx.helper import make_node

NODES = 100_000
RUNS = 5
TARGET = 0.2


def chain():
    nodes, x = [], "x"
    for index in range(NODES // 4):
        a, b, c, d = f"Add:0/{index}", f"Relu:0/{index}", f"Mul:0/{index}", f"Tanh:0/{index}"
        nodes += (
            make_node("Add", [x, x], [a], f"Add/{index}"),
            make_node("Relu", [a], [b], f"Relu/{index}"),
            make_node("Mul", [b, x], [c], f"Mul/{index}"),
            make_node("Tanh", [c], [d], f"Tanh/{index}"),
        )
        x = d
    return nodes


def blocks():
    """Only the nodes. The builder's time also has the weights and literals, which are only named here."""
    nodes, x = [], "x"

    def add(op, name, *inputs, **attributes):
        output = name + ":0"
        nodes.append(make_node(op, inputs, [output], name, **attributes))
        return output

    for index in range(NODES // 10):
        at = f"block{index}/"
        y = add("Conv", at + "conv", x, at + "kernel", at + "bias", strides=[1, 1], pads=[1, 1, 1, 1])
        y = add("Relu", at + "relu", y)
        y = add("MaxPool", at + "pool", y, kernel_shape=[3, 3], strides=[1, 1], pads=[1, 1, 1, 1])
        y = add("Transpose", at + "last", y, perm=[0, 2, 3, 1])
        y = add("LayerNormalization", at + "norm", y, at + "scale", axis=-1, epsilon=1e-5)
        y = add("MatMul", at + "mix", y, at + "matrix")
        y = add("Softmax", at + "softmax", y, axis=-1)
        y = add("Transpose", at + "first", y, perm=[0, 3, 1, 2])
        y = add("Reshape", at + "reshape", y, at + "reshape/shape")
        x = add("Add", at + "sum", x, y)
    return nodes


def peer_seconds(make):
    start = time.process_time()
    nodes = make()
    seconds = time.process_time() - start
    assert len(nodes) == NODES
    return seconds


def our_seconds(program, workload):
    nodes, calls, graph = output_of(program, workload, str(NODES)).split()
    assert int(nodes) == NODES
    return float(calls), float(graph)


def main():
    program = Path(sys.argv[1]) / "tests/opscope-bench-building"
    gc.disable()  # Its sweeps over the growing list are no part of making a node.
    targets = Targets()
    print(f"\nRecording {NODES:,} nodes: CPU time, the median of {RUNS} runs. {hardware()}\n")
    print_header("Workload", "`onnx.helper`", "Calls", "Ratio", "Target", "", "`graph()` afterwards")
    for title, workload, make in (
        ("Chain", "chain", chain),
        ("Blocks", "blocks", blocks),
        ("Chain, after `provenance()`", "watched", chain),
    ):
        runs = [(peer_seconds(make), *our_seconds(program, workload)) for _ in range(RUNS)]
        peer, calls, graph = map(median, zip(*runs, strict=True))
        # The last row shows what it costs to have each record written out at once, and has no target.
        verdict = ("", "") if workload == "watched" else (TARGET, targets.at_most(title, calls / peer, TARGET))
        peer_text, calls_text, graph_text = (f"{seconds * 1000:.0f} ms" for seconds in (peer, calls, graph))
        print_row(title, peer_text, calls_text, f"{calls / peer:.2f}", *verdict, graph_text)
    targets.finish()


if __name__ == "__main__":
    main()
