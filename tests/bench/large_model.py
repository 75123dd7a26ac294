"""Opens, diffs, runs, compares and exports a model with 5 GB of weights, and checks its results against NumPy.

    large_model.py BUILD FOLDER

It needs 11 GB of disk in FOLDER, 5 GB in $TMPDIR and 6 GB of memory. The model is an embedding table of 2.3 GB, which
is past 2 GiB, and ten matrices of 268 MB, the last two of which start past 4 GiB in the weights file.
The exit status is 1 if a command fails or gives a wrong answer.
"""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from measuring import hardware, measure, print_header, print_row

WIDTH = 8192
ROWS = 71_000
LAYERS = 10
TOKENS = [0, ROWS // 2, ROWS - 1]  # The last lies past 2 GiB within the table.
BLOCK_ROWS = 1024

# Ten float32 sums of 8,192 terms in a row err by about 1e-6 of the largest result. A misplaced read errs by about 1.
TOLERANCE = 1e-4


def write_matrix(file, rows, random):
    """Drawing every element would take too long, so the blocks differ only in their columns' signs."""
    block = random.standard_normal((BLOCK_ROWS, WIDTH), np.float32) / np.float32(np.sqrt(WIDTH))
    for first in range(0, rows, BLOCK_ROWS):
        signs = random.choice(np.float32([-1, 1]), WIDTH)
        (block[: rows - first] * signs).tofile(file)


def stored(name, rows, offset):
    tensor = onnx.TensorProto(name=name, data_type=onnx.TensorProto.FLOAT, dims=[rows, WIDTH])
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": "weights.bin", "offset": offset, "length": rows * WIDTH * 4}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def save_model(path, offsets):
    weights = [stored("table", ROWS, 0)] + [stored(f"w{k}", WIDTH, offset) for k, offset in enumerate(offsets)]
    nodes = [onnx.helper.make_node("Gather", ["table", "tokens"], ["h0"], "embed")]
    nodes += [onnx.helper.make_node("MatMul", [f"h{k}", f"w{k}"], [f"h{k + 1}"], f"layer{k}") for k in range(LAYERS)]
    tokens = onnx.helper.make_tensor_value_info("tokens", onnx.TensorProto.INT64, [len(TOKENS)])
    result = onnx.helper.make_tensor_value_info(f"h{LAYERS}", onnx.TensorProto.FLOAT, [len(TOKENS), WIDTH])
    graph = onnx.helper.make_graph(nodes, "large", [tokens], [result], weights)
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 18)], ir_version=9)
    path.write_bytes(model.SerializeToString())


def make(folder):
    """Writes the model, and one whose last layer reads other weights. Returns the model's result."""
    random = np.random.default_rng(0)
    offsets = []
    with (folder / "weights.bin").open("wb") as file:
        write_matrix(file, ROWS, random)
        for _ in range(LAYERS):
            offsets.append(file.tell())
            write_matrix(file, WIDTH, random)
    save_model(folder / "model.onnx", offsets)
    save_model(folder / "edited.onnx", [*offsets[:-1], offsets[-1] - WIDTH * 4])
    np.savez(folder / "inputs.npz", tokens=np.int64(TOKENS))
    result = np.memmap(folder / "weights.bin", np.float32, "r", shape=(ROWS, WIDTH))[TOKENS].astype(np.float64)
    for offset in offsets:
        result = result @ np.memmap(folder / "weights.bin", np.float32, "r", offset, (WIDTH, WIDTH)).astype(np.float64)
    return result


def report(title, command, check=""):
    usage = measure(command)
    verdict = check() if callable(check) else check
    print_row(title, verdict, f"{usage.wall_seconds:.1f} s", f"{usage.cpu_seconds:.1f} s", f"{usage.peak_mib:,.0f} MiB")


def exercise(build, folder, expected):
    opscope, model, trace = build / "bin/opscope", folder / "model.onnx", folder / "model.opscope"
    flags = ["--inputs", folder / "inputs.npz", "--threads", "1"]

    def run(title, path, backend):
        def check():
            error = np.abs(np.load(folder / "out.npz")[f"h{LAYERS}"] - expected).max() / np.abs(expected).max()
            if not error <= TOLERANCE:
                sys.exit(f"{title}: the result is off by {error:.1e} of its largest element")
            return f"within {error:.0e} of NumPy"

        command = [opscope, "run", path, "--backend", backend, *flags, "--save-outputs", folder / "out.npz"]
        report(title, command, check)

    def check_diff():
        changed = [change["a"]["name"] for change in json.loads((folder / "diff.json").read_text())["changed"]]
        if changed != [f"layer{LAYERS - 1}"]:
            sys.exit(f"diff: the last layer was changed, but it names {changed}")
        return "names the one changed layer"

    print_header("Command", "Result", "Time", "CPU time", "Peak memory", text_columns=2)
    report("`info`", [opscope, "info", model])
    script = '"$0" diff "$1" "$2" --json > "$3"; test $? = 1'
    report("`diff`", ["sh", "-c", script, opscope, model, folder / "edited.onnx", folder / "diff.json"], check_diff)
    listed = subprocess.run([opscope, "backends", "--json"], check=True, stdout=subprocess.PIPE).stdout
    available = {backend["name"] for backend in json.loads(listed)["backends"] if backend["available"]}
    for backend in ("reference", "onednn", "onnxruntime"):
        if backend in available:
            run(f"`run` on `{backend}`", model, backend)
        else:
            print_row(f"`run` on `{backend}`", "skipped: not built", "", "", "")
    report("`compare` on `onednn`", [opscope, "compare", model, "--backend", "onednn", *flags], "no fault")
    report("`export` to `.opscope`", [opscope, "export", model, "-o", trace, "--weights", "full"])
    run("`run` of that file", trace, "reference")
    if (build / "bin/opscope-viewer").exists():
        report("`view --screenshot`", [opscope, "view", model, "--screenshot", folder / "view.png"])
    else:
        print_row("`view --screenshot`", "skipped: not built", "", "", "")


def main():
    with tempfile.TemporaryDirectory(dir=sys.argv[2]) as name:
        folder = Path(name)
        with ProcessPoolExecutor(1) as apart:  # Its memory would count towards every command's peak.
            expected = apart.submit(make, folder).result()
        print(f"{(folder / 'weights.bin').stat().st_size / 1e9:.2f} GB of weights; {hardware()}")
        exercise(Path(sys.argv[1]), folder, expected)


if __name__ == "__main__":
    main()
