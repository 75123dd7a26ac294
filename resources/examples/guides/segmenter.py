"""Writes a small U-Net, which needs far more memory than it should, to the given file."""

import argparse

import torch
from exporting import export
from torch import nn


def stage(inputs: int, outputs: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.ReLU(), nn.Conv2d(outputs, outputs, 3, 1, 1))


def enlarge(x: torch.Tensor) -> torch.Tensor:
    return nn.functional.interpolate(x, scale_factor=2, mode="bilinear")


class Segmenter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down1 = stage(3, 16, stride=2)
        self.down2 = stage(16, 32, stride=2)
        self.up = stage(48, 48, stride=1)
        self.classify = nn.Conv2d(48, 4, 1)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        fine = self.down1(image)
        coarse = self.down2(fine)
        features = self.up(torch.cat([fine, enlarge(coarse)], dim=1))
        return self.classify(enlarge(features))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", metavar="OUT.onnx")
    args = parser.parse_args()
    torch.manual_seed(0)
    export(Segmenter(), {"image": torch.zeros(1, 3, 256, 256)}, "classes", args.output)
