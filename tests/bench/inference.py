"""Times one inference on oneDNN beside ONNX Runtime, and on the reference beside onnx.reference.

MODELS holds a folder for each model, with model.onnx, inputs.npz and expected.npz. In each round both sides start a
fresh process, warm up, and give the median of several passes. The table has the median of the rounds.
The exit status is 1 if a target is missed, or if either side's outputs are not the expected ones.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measuring import Targets, hardware, output_of, print_header, print_row

MOST_ERROR = 1e-3  # Of an output's largest magnitude.


class Contest(NamedTuple):
    peer: str
    rounds: int
    passes: dict[str, int]
    most_ratio: dict[str, float]


CONTESTS = {
    "onednn": Contest(
        peer="ONNX Runtime",
        rounds=5,
        passes={"resnet50": 9, "mobilenet_v2": 49, "bert-base": 3},
        most_ratio={"resnet50": 1.1, "mobilenet_v2": 1.25, "bert-base": 1.25},
    ),
    "reference": Contest(
        peer="onnx.reference",
        rounds=2,
        passes={"resnet50": 1, "mobilenet_v2": 1, "bert-base": 1},
        most_ratio={"resnet50": 0.5, "mobilenet_v2": 0.5, "bert-base": 0.75},
    ),
}
TITLES = {"resnet50": "ResNet-50", "mobilenet_v2": "MobileNetV2", "bert-base": "BERT-base"}


def open_peer(backend, model, threads):
    """Something with run(), and the names of its outputs."""
    if backend == "reference":
        from onnx.reference import ReferenceEvaluator

        evaluator = ReferenceEvaluator(model)
        return evaluator, evaluator.output_names
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return session, [output.name for output in session.get_outputs()]


def serve_as_peer(backend, model, inputs, outputs, threads, passes):
    """Does what `opscope run --repeat` does. It has its own process, since BLAS reads its thread count only once."""
    import onnx

    session, names = open_peer(backend, onnx.load(model) if backend == "reference" else model, int(threads))
    feeds = dict(np.load(inputs))
    seconds = []
    for _ in range(1 + int(passes)):
        start = time.perf_counter()
        results = session.run(None, feeds)
        seconds.append(time.perf_counter() - start)
    np.savez(outputs, **dict(zip(names, results, strict=True)))
    print(json.dumps({"median_ms": 1e3 * statistics.median(seconds[1:])}))


def require_expected(who, outputs, folder):
    with np.load(outputs) as found, np.load(folder / "expected.npz") as expected:
        for name, wanted in expected.items():
            if name not in found or found[name].shape != wanted.shape:
                sys.exit(f"{who} gave no output '{name}' of shape {wanted.shape} for {folder.name}")
            error = np.abs(found[name] - wanted).max() / np.abs(wanted).max()
            if not error <= MOST_ERROR:
                sys.exit(f"{who}'s output '{name}' for {folder.name} is off by {error:.2g} of its largest magnitude")
    outputs.unlink()


def race(build, folder, backend, threads, rounds):
    """Milliseconds for a pass: ours and the peer's."""
    contest = CONTESTS[backend]
    count, passes = str(threads), str(contest.passes[folder.name])
    model, inputs = folder / "model.onnx", folder / "inputs.npz"
    with tempfile.TemporaryDirectory() as scratch:
        outputs = Path(scratch, "outputs.npz")
        ours = [build / "bin/opscope", "run", model, "--backend", backend, "--inputs", inputs, "--json"]
        ours += ["--threads", count, "--repeat", passes, "--save-outputs", outputs]
        theirs = [sys.executable, "-B", __file__, "--peer", backend, model, inputs, outputs, count, passes]
        limits = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), count)
        sides = [(backend, ours, None), (contest.peer, theirs, os.environ | limits)]
        times = {backend: [], contest.peer: []}
        for _ in range(rounds or contest.rounds):
            for who, command, environment in sides:
                times[who].append(json.loads(output_of(*command, env=environment))["median_ms"])
                require_expected(who, outputs, folder)
            sides.reverse()
    return statistics.median(times[backend]), statistics.median(times[contest.peer])


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, metavar="BUILD")
    parser.add_argument("models", type=Path, metavar="MODELS")
    parser.add_argument("--only", nargs="+", choices=TITLES, default=list(TITLES))
    parser.add_argument("--backends", nargs="+", choices=CONTESTS, default=list(CONTESTS))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int)
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    targets = Targets()
    print(hardware())
    for backend in arguments.backends:
        contest = CONTESTS[backend]
        print()
        print_header("Model", "Threads", f"`{backend}`", contest.peer, "Ratio", "At most", "Target")
        for name in arguments.only:
            for threads in arguments.threads:
                ours, theirs = race(arguments.build, arguments.models / name, backend, threads, arguments.rounds)
                ratio, most = ours / theirs, contest.most_ratio[name]
                verdict = targets.at_most(f"{TITLES[name]} on {backend} with --threads {threads}", ratio, most)
                print_row(TITLES[name], threads, f"{ours:.1f} ms", f"{theirs:.1f} ms", f"{ratio:.2f}", most, verdict)
    targets.finish()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        serve_as_peer(*sys.argv[2:])
    else:
        main()
