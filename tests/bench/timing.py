"""Measures what timing each kernel adds to a pass of ResNet-50, on one thread.

    timing.py BUILD MODELS

MODELS holds resnet50/model.onnx. The exit status is 1 if recording oneDNN's kernels takes 2% of a pass or more.
"""

import os
import subprocess
import sys
from pathlib import Path

MOST_SHARE = 0.02
ROUNDS = 20


def measure(build, models, plugin, *options):
    preload = Path(f"{plugin}.preload")
    environment = {**os.environ, "LD_PRELOAD": str(preload.resolve())} if preload.exists() else None
    command = [build / "tests/opscope-bench-timing", models / "resnet50/model.onnx", plugin, str(ROUNDS), *options]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=environment).stdout
    kernels, cost, seconds, *ratios = map(float, printed.split())
    low, middle, high = (ratio - 1 for ratio in ratios)
    return kernels, cost, seconds, f"{middle:+.1%} (quartiles {low:+.1%} and {high:+.1%})"


def main():
    build, models = Path(sys.argv[1]), Path(sys.argv[2])
    kernels, cost, seconds, noise = measure(build, models, build / "lib/opscope/onednn.so")
    share = cost / seconds
    print(f"oneDNN: recording {kernels:.0f} kernels takes {cost * 1e3:.3f} ms of {seconds * 1e3:.1f} ms, {share:.2%}")
    print(f"oneDNN against itself, which is noise: {noise}", flush=True)
    plugin = build / "lib/opscope/onnxruntime.so"
    if plugin.exists():
        *_, seconds, slowing = measure(build, models, plugin, "profile=off")
        print(f"ONNX Runtime's profiler, in a pass of {seconds * 1e3:.1f} ms: {slowing}")
    else:
        print("Skipped ONNX Runtime: its plugin is not built.")
    if share >= MOST_SHARE:
        sys.exit(f"recording takes {MOST_SHARE:.0%} of a pass or more")


if __name__ == "__main__":
    main()
