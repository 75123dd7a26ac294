"""Writes int8.onnx from float.onnx with ONNX Runtime's quantiser, calibrated on images.npz."""

import argparse
import logging
from typing import Any

import numpy as np
from onnxruntime.quantization import quantize_static


class Batches:
    def __init__(self, path: str) -> None:
        self.remaining = [dict(np.load(path))]

    def get_next(self) -> dict[str, Any] | None:
        return self.remaining.pop() if self.remaining else None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--per-channel", action="store_true", help="give each output channel's weights their own scale")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    quantize_static("float.onnx", "int8.onnx", Batches("images.npz"), per_channel=args.per_channel)
    print("wrote int8.onnx")
