"""Measures the arena's gap to its lower bound, and how the time of lifetimes and arena grows.

    memory.py BUILD MODELS

MODELS holds synth-1k.onnx, synth-10k.onnx and synth-100k.onnx, and folders with a model.onnx and an inputs.npz.
The corpus is measured too, if it lies beside the checkout. Times are CPU times, the best of three runs.
The exit status is 1 if a target is missed.
"""

import subprocess
import sys
from pathlib import Path

CORPUS = Path(__file__).resolve().parents[3] / "shared/corpus/models"
MOST_GAP = 0.05
MOST_GROWTH = 25  # For ten times the size: n log n gives 13 before caches run out, and n squared 100.


def measure(build, mode, subject):
    command = [build / "tests/opscope-bench-memory", mode, str(subject)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def gaps(build, models):
    misses = []
    print(f"{'model':24}{'aliasing':>9}{'buffers':>9}{'unknown':>9}{'lower bound':>13}{'gap':>8}  ordering")
    for path in [*sorted(CORPUS.glob("*/model.onnx")), *sorted(models.glob("*/model.onnx"))]:
        name = path.parent.name
        for aliasing, line in zip(("off", "on"), measure(build, "gap", path.parent).splitlines(), strict=True):
            buffers, unknown, bound, arena, ordering = line.split()
            gap = int(arena) / int(bound) - 1
            print(f"{name:24}{aliasing:>9}{buffers:>9}{unknown:>9}{int(bound):13,}{gap:8.2%}  {ordering}", flush=True)
            if gap > MOST_GAP:
                misses.append(f"{name}, aliasing {aliasing}: the arena is {gap:.1%} above the lower bound")
    return misses


def growth(build, mode, subjects):
    misses = []
    earlier = None
    for subject in subjects:
        size, bound, arena, planning, finding, loading = map(float, measure(build, mode, subject).split())
        seconds, gap = finding + planning, arena / bound - 1
        grown = f"{seconds / earlier:.1f}" if earlier else ""
        print(f"{mode:10}{size:8,.0f}{gap:8.2%}{planning:9.4f} s{grown:>8}", end="")
        print(f"{finding:9.4f} s{loading:9.4f} s{seconds / loading:7.2f}" if loading else "", flush=True)
        if earlier and seconds > MOST_GROWTH * earlier:
            misses.append(f"{mode}, {size:,.0f}: ten times the size takes more than {MOST_GROWTH} times the time")
        if loading and gap > MOST_GAP:
            misses.append(f"{mode}, {size:,.0f}: the arena is {gap:.1%} above the lower bound")
        earlier = seconds
    return misses


def main():
    build, models = Path(sys.argv[1]), Path(sys.argv[2])
    misses = gaps(build, models)
    print(f"\n{'':10}{'size':>8}{'gap':>8}{'arena':>11}{'growth':>8}{'lifetimes':>11}{'loading':>11}{'ratio':>7}")
    for mode in ("aliased", "unaliased"):
        misses += growth(build, mode, [models / f"synth-{size}.onnx" for size in ("1k", "10k", "100k")])
    for mode in ("training", "random"):
        misses += growth(build, mode, [1000, 10_000, 100_000])
    if misses:
        sys.exit("\n".join(misses))


if __name__ == "__main__":
    main()
