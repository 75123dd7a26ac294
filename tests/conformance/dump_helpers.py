"""Checks that dumps written by the helpers in python/ raise no false alarm. Arguments: opscope, a folder of models."""

import importlib.util
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))


def is_clean(opscope: str, label: str, model: Path, dump: Path) -> bool:
    command = [opscope, "compare", str(model), "--against", str(dump), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout:
        print(f"{label}: {done.stderr.strip()}")
        return False
    report = json.loads(done.stdout)
    faults = [node["name"] for node in report["faults"]]
    print(f"{label}: {report['checked_values']} checked, {report['unchecked_values']} unchecked, faults {faults}")
    return done.returncode == 0


def check_onnxruntime(opscope: str, models: Path, dump: Path) -> list[bool]:
    from dump_onnxruntime import dump_onnxruntime

    results = []
    for model in sorted(models.glob("*/model.onnx")):
        for inputs in sorted(model.parent.glob("inputs*.npz")):
            dump_onnxruntime(model, dict(np.load(inputs)), dump, threads=1)
            results.append(is_clean(opscope, f"{model.parent.name}/{inputs.name}", model, dump))
    return results


def check_torch(opscope: str, dump: Path) -> list[bool]:
    if importlib.util.find_spec("torch") is None:
        print("PyTorch hooks: skipped, since torch is not installed")
        return []
    import torch
    from dump_torch import dump_torch
    from torch import nn

    torch.manual_seed(0)
    relu, norm = nn.ReLU(inplace=True), nn.BatchNorm2d(4)
    norm.running_mean.normal_()
    model = nn.Sequential(nn.Conv2d(3, 4, 3), norm, relu, nn.Conv2d(4, 4, 3), relu).eval()
    image = torch.randn(1, 3, 12, 12)
    exported = dump.with_suffix(".onnx")
    torch.onnx.export(model, (image,), exported, dynamo=False)
    dump_torch(model, image, dump)
    return [is_clean(opscope, "PyTorch hooks", exported, dump)]


def main() -> None:
    opscope, models = sys.argv[1], Path(sys.argv[2])
    with tempfile.TemporaryDirectory() as folder:
        dump = Path(folder) / "dump.npz"
        results = check_onnxruntime(opscope, models, dump)
        if not results:
            sys.exit(f"{models} holds no ONNX model with inputs")
        results += check_torch(opscope, dump)
    print(f"{sum(results)} of {len(results)} dumps are clean")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
