"""Measures `compare --no-fusion` beside a run on the reference.

    compare_cost.py BUILD MODELS

MODELS holds resnet50 and bert-base, each with model.onnx and inputs.npz. Both commands use one thread. Times are CPU
seconds of the whole command with its worker, the least of a few runs. Memory is the peak of its largest process.
"""

import os
import subprocess
import sys
from pathlib import Path

RUNS = 2


def measure(command):
    """CPU seconds and peak MiB."""
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status != 0:
        sys.exit(f"failed: {command}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    program, models = Path(sys.argv[1]) / "bin/opscope", Path(sys.argv[2])
    for name in ("resnet50", "bert-base"):
        common = [models / name / "model.onnx", "--load-inputs", models / name / "inputs.npz", "--threads", "1"]
        run, compare = (
            min(measure([program, *words, *common]) for _ in range(RUNS))
            for words in (["run"], ["compare", "--backend", "onednn", "--no-fusion"])
        )
        print(
            f"{name}: reference {run[0]:.2f} s, {run[1]:.0f} MiB; compare {compare[0]:.2f} s, {compare[1]:.0f} MiB; "
            f"{compare[0] / run[0]:.1f}x the time",
            flush=True,
        )


if __name__ == "__main__":
    main()
