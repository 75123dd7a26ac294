"""What the models of the walk-throughs share."""

import logging
import warnings
from pathlib import Path

import torch

STACK = "pkg.torch.onnx.stack_trace"


def export(model: torch.nn.Module, inputs: dict[str, torch.Tensor], output: str, path: str) -> None:
    """Writes one ONNX file with the weights inside. This exporter records each node's module and source line."""
    # It otherwise warns about optional packages and its own deprecations.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    warnings.simplefilter("ignore", FutureWarning)
    program = torch.onnx.export(
        model.eval(),
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=[output],
        dynamo=True,
        verbose=False,
    )
    # Relative paths make the file the same in every checkout. Opscope looks for sources beside the model.
    for node in program.model.graph:
        for folder in (Path(__file__).parent, Path(torch.__file__).parents[2]):
            if STACK in node.metadata_props:
                node.metadata_props[STACK] = node.metadata_props[STACK].replace(f'"{folder}/', '"')
    program.save(path, external_data=False)
    print(f"wrote {path}")
