"""Compares correct models on oneDNN, LIBXSMM and ONNX Runtime at each optimisation level. Any alarm is a failure.

    false_alarms.py OPSCOPE FOLDER...

A FOLDER holds a model.onnx, or folders that do. Each model runs on the inputs*.npz beside it.
"""

import json
import subprocess
import sys
from pathlib import Path

LEVELS = ("none", "basic", "extended", "all")
NO_SATURATION = "session.x64quantprecision=1"  # Avoids a true fault: see docs/known-faults.md.


def configurations(program):
    listed = json.loads(subprocess.run([program, "backends", "--json"], check=True, capture_output=True).stdout)
    found = {"onednn": ["--backend", "onednn"], "xsmm": ["--backend", "xsmm"]}
    if any(backend["name"] == "onnxruntime" and backend["available"] for backend in listed["backends"]):
        for level in LEVELS:
            options = [f"optimisation={level}", NO_SATURATION]
            found[f"ort {level}"] = ["--backend", "onnxruntime", "--backend-option", *options]
    else:
        print("Skipped ONNX Runtime: its backend is not installed.")
    return found


def cases(folder):
    for model in sorted([*folder.glob("model.onnx"), *folder.glob("*/model.onnx")]):
        description = model.with_name("case.json")
        if description.exists() and json.loads(description.read_text())["expect"] != "runs":
            continue
        for inputs in sorted(model.parent.glob("inputs*.npz")):
            yield model, inputs


def compare(program, model, inputs, flags):
    """A cell of the table, and what went wrong if anything did."""
    command = [program, "compare", model, "--inputs", inputs, "--json", *flags]
    result = subprocess.run(command, capture_output=True, text=True)
    if "the reference computed every value itself" in result.stderr:
        return "takes nothing", None
    if result.returncode not in (0, 1):
        return "ERROR", result.stderr.strip() or f"exit status {result.returncode}"
    report = json.loads(result.stdout)
    cell = f"{report['checked_values']}/{report['unchecked_values']}/{report['fallback_nodes']}"
    if result.returncode == 0:
        return cell, None
    culprit = report["culprit"]
    return f"ALARM {cell}", f"blames {culprit['op']} {culprit['name']!r}" if culprit else "fails with no culprit"


def main():
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    program, folders = sys.argv[1], [Path(argument) for argument in sys.argv[2:]]
    for folder in folders:
        if not folder.is_dir():
            print(f"Skipped the search for false alarms in {folder}: it is not there.")
    folders = [folder for folder in folders if folder.is_dir()]
    if not folders:
        return 0
    backends = configurations(program)
    print("Values checked / values unchecked / nodes left to the reference")
    print(" " * 40 + "".join(f"{name:>16}" for name in backends))
    alarms, runs = [], 0
    for model, inputs in (case for folder in folders for case in cases(folder)):
        label = model.parent.name + ("" if inputs.stem == "inputs" else f" {inputs.stem}")
        row = f"{label:40}"
        for name, flags in backends.items():
            cell, trouble = compare(program, model, inputs, flags)
            row += f"{cell:>16}"
            runs += 1
            if trouble:
                alarms.append(f"{label} on {name}: {trouble}")
        print(row, flush=True)
    print(*alarms, f"{len(alarms)} alarms in {runs} comparisons", sep="\n")
    return 1 if alarms or not runs else 0


if __name__ == "__main__":
    sys.exit(main())
