"""Measures `opscope info`: its memory on BERT-base, and its time beside Python's onnx: opening.py BUILD MODELS"""

import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from measuring import Targets, hardware, measure, output_of, print_header, print_row

RUNS = 5
MEMORY_TARGET = 0.1
TIME_TARGET = 0.5

# A child's peak memory starts from its parent's, so onnx is imported only in other processes.
EMBED = """
import onnx, sys
model = onnx.load(sys.argv[1])
onnx.save(model, sys.argv[2])
print(sum(len(weight.raw_data) for weight in model.graph.initializer))
"""
PEER = """
import onnx, onnx.shape_inference, sys, time
wall, cpu = time.perf_counter(), time.process_time()
model = onnx.load(sys.argv[1])
inferred = onnx.shape_inference.infer_shapes(model)
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


def memory(opscope, model, targets):
    print(f"\nPeak memory of `info` on BERT-base. {hardware()}\n")
    print_header("Weights", "Their size", "Peak memory", "Ratio", "Target", "")
    with tempfile.TemporaryDirectory() as folder:
        single = Path(folder) / "model.onnx"
        weights = int(output_of(sys.executable, "-c", EMBED, model, single)) / 2**20
        for title, path in (("Outside the file", model), ("Inside the file", single)):
            peak = measure([opscope, "info", path]).peak_mib
            verdict = targets.at_most(title, peak / weights, MEMORY_TARGET)
            print_row(title, f"{weights:.0f} MiB", f"{peak:.0f} MiB", f"{peak / weights:.3f}", MEMORY_TARGET, verdict)


def speed(opscope, model, targets):
    print(f"\n`info` on {model.name}: wall time, the median of {RUNS} runs.\n")
    print_header("Cores", "Python", "`info`", "Ratio", "Target", "", "Ratio of CPU times", "Peak memory")
    cores = sorted(os.sched_getaffinity(0))
    for count in range(1, min(2, len(cores)) + 1):
        os.sched_setaffinity(0, cores[:count])
        runs = [
            (*map(float, output_of(sys.executable, "-c", PEER, model).split()), *measure([opscope, "info", model]))
            for _ in range(RUNS)
        ]
        peer, peer_cpu, ours, our_cpu, peak = map(median, zip(*runs, strict=True))
        verdict = targets.at_most(f"{model.name}, cores: {count}", ours / peer, TIME_TARGET)
        figures = f"{peer:.2f} s", f"{ours:.2f} s", f"{ours / peer:.2f}"
        print_row(count, *figures, TIME_TARGET, verdict, f"{our_cpu / peer_cpu:.2f}", f"{peak:.0f} MiB")


def main():
    opscope, models = Path(sys.argv[1]) / "bin/opscope", Path(sys.argv[2])
    targets = Targets()
    memory(opscope, models / "bert-base/model.onnx", targets)
    speed(opscope, models / "synth-100k.onnx", targets)
    targets.finish()


if __name__ == "__main__":
    main()
