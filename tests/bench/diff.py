"""Measures the diff of a graph and an edited scramble of it, beside the time to load both.

    diff.py BUILD MODELS

MODELS holds synth-1k.onnx, synth-10k.onnx and synth-100k.onnx. Times are CPU times, the best of three runs.
The exit status is 1 if a target is missed, or if the diff does not have the size of the edits.
"""

import subprocess
import sys
from pathlib import Path

MOST_RATIO = 3
MOST_GROWTH = 15


def main():
    build, models = Path(sys.argv[1]), Path(sys.argv[2])
    misses = []
    earlier = None
    print(f"{'nodes':>8}{'load both':>11}{'diff':>11}{'ratio':>7}{'growth':>8}{'edited':>8}{'reported':>10}")
    for size in ("1k", "10k", "100k"):
        command = [build / "tests/opscope-bench-diff", models / f"synth-{size}.onnx"]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        nodes, loading, diffing, edited, reported = map(float, printed.split())
        growth = f"{diffing / earlier:.1f}" if earlier else ""
        print(f"{nodes:8,.0f}{loading:9.3f} s{diffing:9.3f} s{diffing / loading:7.2f}{growth:>8}", end="")
        print(f"{edited:8.0f}{reported:10.0f}", flush=True)
        if size == "100k" and diffing > MOST_RATIO * loading:
            misses.append(f"{size}: the diff takes more than {MOST_RATIO} times the loading")
        if earlier and diffing > MOST_GROWTH * earlier:
            misses.append(f"{size}: ten times the nodes take more than {MOST_GROWTH} times the time")
        if reported != edited:
            misses.append(f"{size}: the diff does not have the size of the edits")
        earlier = diffing
    if misses:
        sys.exit("\n".join(misses))


if __name__ == "__main__":
    main()
