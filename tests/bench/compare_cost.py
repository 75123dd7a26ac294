"""Measures `compare --no-fusion` beside a run on the reference.

    compare_cost.py BUILD MODELS

MODELS holds resnet50 and bert-base, each with model.onnx and inputs.npz. Both commands use one thread. Times are CPU
seconds of the whole command with its worker, the least of a few runs. Memory is the peak of its largest process.
"""

import sys
from pathlib import Path

from measuring import measure

RUNS = 2


def main():
    program, models = Path(sys.argv[1]) / "bin/opscope", Path(sys.argv[2])
    for name in ("resnet50", "bert-base"):
        common = [models / name / "model.onnx", "--load-inputs", models / name / "inputs.npz", "--threads", "1"]
        run, compare = (
            min((measure([program, *words, *common]) for _ in range(RUNS)), key=lambda used: used.cpu_seconds)
            for words in (["run"], ["compare", "--backend", "onednn", "--no-fusion"])
        )
        print(
            f"{name}: reference {run.cpu_seconds:.2f} s, {run.peak_mib:.0f} MiB; "
            f"compare {compare.cpu_seconds:.2f} s, {compare.peak_mib:.0f} MiB; "
            f"{compare.cpu_seconds / run.cpu_seconds:.1f}x the time",
            flush=True,
        )


if __name__ == "__main__":
    main()
