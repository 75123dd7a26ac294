"""Plants single faults in the corpus's float32 ONNX models, and counts how often compare names the right node.

    mutations.py BUILD MODELS

MODELS holds a folder for each model, with model.onnx and inputs.npz. The exit status is 1 if a target is missed.
"""

import subprocess
import sys
from pathlib import Path


def main():
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    build, models = Path(sys.argv[1]), Path(sys.argv[2])
    folders = sorted(model.parent for model in models.glob("*/model.onnx") if model.with_name("inputs.npz").exists())
    if not folders:
        sys.exit(f"no folder in {models} holds model.onnx and inputs.npz")
    sys.exit(subprocess.run([build / "tests/opscope-bench-mutations", *folders], check=False).returncode)


if __name__ == "__main__":
    main()
