"""Saves the values that ONNX Runtime computes, for `opscope compare MODEL --against DUMP`."""

import argparse
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from numpy.typing import NDArray

LEVELS = {
    "none": ort.GraphOptimizationLevel.ORT_DISABLE_ALL,
    "basic": ort.GraphOptimizationLevel.ORT_ENABLE_BASIC,
    "extended": ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
    "all": ort.GraphOptimizationLevel.ORT_ENABLE_ALL,
}


def dump_onnxruntime(
    model: str | Path,
    inputs: Mapping[str, NDArray[Any]],
    path: str | Path,
    values: Sequence[str] = ("*",),
    level: str = "none",
    provider: str = "CPUExecutionProvider",
    threads: int = 0,
) -> list[str]:
    """Writes an .npz of the inputs, the outputs, and the values whose names or globs are given. Returns its keys.

    ONNX Runtime cannot fuse across a value that is asked for, so ask for few to test its optimisations.
    """
    if provider not in ort.get_available_providers():
        raise ValueError(f"this ONNX Runtime has no {provider}; use one of {ort.get_available_providers()}")
    proto = onnx.load(str(model), load_external_data=False)
    results = [name for node in proto.graph.node for name in node.output if name]
    wanted: set[str] = set()
    for pattern in values:
        found = [name for name in results if name == pattern or fnmatchcase(name, pattern)]
        if not found:
            raise ValueError(f"no value is named {pattern!r}; the first are {results[:5]}")
        wanted.update(found)
    wanted.difference_update(output.name for output in proto.graph.output)
    proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in results if name in wanted)

    options = ort.SessionOptions()
    options.graph_optimization_level = LEVELS[level]
    options.intra_op_num_threads = threads
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(Path(model).resolve().parent)
    )
    session = ort.InferenceSession(proto.SerializeToString(), options, providers=[provider])
    # NumPy has no form for sequences, bfloat16, or floats and integers of under a byte.
    skipped = ("bfloat16", "float8", "float4", "int4", "int2", "string", "seq(", "map(", "optional(")
    names = [output.name for output in session.get_outputs() if not any(kind in output.type for kind in skipped)]
    arrays = {**inputs, **dict(zip(names, session.run(names, dict(inputs)), strict=True))}
    # savez takes the names as keywords, where "file" would clash with its own; Opscope drops the ":0".
    keyed: dict[str, Any] = {n + ":0" if n in ("file", "allow_pickle") else n: a for n, a in arrays.items()}
    with open(path, "wb") as file:
        np.savez(file, **keyed)
    return list(keyed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--inputs", required=True, metavar="F.npz", help="as `opscope run --save-inputs` writes")
    parser.add_argument("-o", "--output", required=True, metavar="DUMP.npz")
    parser.add_argument("--values", nargs="*", default=["*"], metavar="GLOB", help="default: all; none: outputs only")
    parser.add_argument("--level", choices=LEVELS, default="none", help="of graph optimisation")
    parser.add_argument("--provider", default="CPUExecutionProvider")
    parser.add_argument("--threads", type=int, default=0)
    args = parser.parse_args()
    try:
        if Path(args.output).resolve() in (Path(args.model).resolve(), Path(args.inputs).resolve()):
            raise ValueError(f"writing {args.output} would destroy a file that this command reads")
        with np.load(args.inputs) as file:
            inputs = dict(file)
        names = dump_onnxruntime(args.model, inputs, args.output, args.values, args.level, args.provider, args.threads)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    print(f"wrote {len(names)} tensors to {args.output}")


if __name__ == "__main__":
    main()
