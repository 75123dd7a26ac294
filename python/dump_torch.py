"""Saves what each module of a PyTorch model returns, for `opscope compare MODEL --against DUMP`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch


def _tensors(name: str, value: object) -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, torch.Tensor):
        yield name, value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _tensors(f"{name}[{key}]", item)
    elif isinstance(value, tuple | list):
        for index, item in enumerate(value):
            yield from _tensors(f"{name}[{index}]", item)
    elif hasattr(value, "__dataclass_fields__"):
        yield from _tensors(name, vars(value))


def dump_torch(
    model: torch.nn.Module,
    args: Sequence[object] | torch.Tensor,
    path: str | Path,
    kwargs: Mapping[str, object] | None = None,
    modules: Sequence[str] = ("*",),
) -> list[str]:
    """Calls the model once, and writes an .npz of its inputs, its outputs and its modules'. Returns the keys.

    A module's first call is keyed by its path, later ones `path#1`, `path#2`, and members `path[0]`, `path[key]`.
    Positional inputs are `input[0]`.., keyword inputs have their names, and the model's own result is `output`.
    """
    if model.training:
        raise ValueError("the model is in training mode, which an export is not; call model.eval() first")
    positional = (args,) if isinstance(args, torch.Tensor) else tuple(args)
    arrays: dict[str, Any] = {}
    calls: Counter[str] = Counter()

    def keep(name: str, value: object) -> None:
        call = calls[name]
        calls[name] += 1
        for key, tensor in _tensors(f"{name}#{call}" if call else name, value):
            plain = tensor.dequantize() if tensor.is_quantized else tensor.detach()
            # Widening bfloat16 is exact, and Opscope recognises it. The copy survives a later in-place op.
            wide = plain.float() if plain.dtype == torch.bfloat16 else plain
            arrays[key] = wide.cpu().clone(memory_format=torch.contiguous_format).numpy()

    def hook(name: str, _module: torch.nn.Module, _args: object, output: object) -> None:
        keep(name, output)

    keep("input", positional)
    for name, value in (kwargs or {}).items():
        keep(name, value)
    handles = [
        module.register_forward_hook(partial(hook, name))
        for name, module in model.named_modules()
        if name and not isinstance(module, torch.jit.ScriptModule) and any(fnmatchcase(name, p) for p in modules)
    ]
    try:
        with torch.no_grad():
            keep("output", model(*positional, **(kwargs or {})))
    finally:
        for handle in handles:
            handle.remove()
    with open(path, "wb") as file:
        np.savez(file, **arrays)
    return list(arrays)
