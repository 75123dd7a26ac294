"""Checks Opscope's StableHLO against jaxlib, both ways.

    stablehlo.py BIN CORPUS

BIN holds opscope and opscope-example-hlo. For each module, Opscope runs it and exports it, and jaxlib runs both the
original and the export. The modules are the HloBuilder example, some JAX programs, and CORPUS's models if it is there.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import jax
import jax.extend.backend
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxlib import xla_client


def pooled(x):
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "SAME")


def convolved(x, w):
    return lax.conv_general_dilated(x, w, (2, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))


IMAGE, KERNEL, MATRIX = (2, 5, 6, 3), (3, 2, 3, 4), (4, 6)
PROGRAMS = {
    "gradients": (jax.grad(lambda x, w: (pooled(convolved(x, w)) ** 2).sum(), (0, 1)), IMAGE, KERNEL),
    "transposed": (lambda x, w: lax.conv_transpose(x, w, (2, 2), "SAME"), IMAGE, KERNEL),
    "scan": (lambda x: lax.scan(lambda carry, row: (jnp.tanh(carry + row), carry.sum()), x[0], x), MATRIX),
    "cond": (lambda x: lax.cond(x.sum() > 0, jnp.sin, jnp.cos, x), MATRIX),
    "order": (lambda x: (jnp.sort(x), jnp.argsort(x, 0), *lax.top_k(x, 2), x.argmax(1), x.cumsum(1)), MATRIX),
    "scatter": (lambda x: x.at[jnp.array([0, 2, 0])].add(x[1:]), MATRIX),
    "gelu": (lambda x: jax.nn.gelu(x, approximate=False), MATRIX),
    "integers": (lambda x: divmod((x * 20).astype(jnp.int32), -3), MATRIX),
}


def run_on_xla(text, inputs):
    cpu = jax.extend.backend.get_backend("cpu")
    devices = cpu.local_devices()[:1]
    program = cpu.compile_and_load(text, devices, xla_client.CompileOptions())
    return [np.asarray(result) for result in program.execute([jax.device_put(x, devices[0]) for x in inputs])]


def numbered(path, stem):
    with np.load(path) as tensors:
        return [tensors[f"{stem}{i}"] for i in range(len(tensors))]


def agree(actual, expected):
    """Within 1e-5 of the largest magnitude for floats, and exactly for the rest."""
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return False
    if expected.dtype.kind != "f":
        return np.array_equal(actual, expected)
    return np.abs(actual - expected).max() <= 1e-5 * np.abs(expected).max()


def check(opscope, module, flags, work):
    """The names of the runs that differ from XLA's run of the original."""
    inputs, outputs, exported = work / "inputs.npz", work / "outputs.npz", work / "exported.mlir"
    for words in (
        ["run", module, *flags, "--save-inputs", inputs, "--save-outputs", outputs],
        ["export", module, "-o", exported],
        ["diff", module, exported],
    ):
        finished = subprocess.run([opscope, *words], capture_output=True, text=True)
        if finished.returncode != 0:
            return [f"{words[0]}: {finished.stdout}{finished.stderr}"]
    arguments = numbered(inputs, "arg")
    expected = run_on_xla(module.read_text(), arguments)
    runs = {"the reference": numbered(outputs, "result"), "the export": run_on_xla(exported.read_text(), arguments)}
    return [name for name, got in runs.items() if len(got) != len(expected) or not all(map(agree, got, expected))]


def main():
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    programs, corpus = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        modules = {"HloBuilder": (work / "built.mlir", [])}
        subprocess.run([programs / "opscope-example-hlo", work / "built.mlir"], check=True, capture_output=True)
        for name, (function, *shapes) in PROGRAMS.items():
            lowered = jax.jit(function).lower(*(jax.ShapeDtypeStruct(shape, jnp.float32) for shape in shapes))
            (work / f"{name}.mlir").write_text(lowered.as_text(debug_info=True))
            modules[name] = (work / f"{name}.mlir", [])
        if not corpus.is_dir():
            print(f"Skipped the corpus's StableHLO models: {corpus} is not there.")
        for model in sorted(corpus.glob("*/model.mlir")):
            modules[model.parent.name] = (model, ["--inputs", model.with_name("inputs.npz")])
        failures = [
            f"{name}: {wrong}"
            for name, (module, flags) in modules.items()
            for wrong in check(programs / "opscope", module, flags, work)
        ]
    print(*failures, f"{len(failures)} disagreements with jaxlib in {len(modules)} StableHLO modules", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
