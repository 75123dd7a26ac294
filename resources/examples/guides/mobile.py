"""Writes float.onnx, a network of separable convolutions, and images.npz, a batch to calibrate and judge it on."""

import numpy as np
import torch
from exporting import export
from torch import nn


class Separable(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(channels, channels, 3, padding=1, groups=channels)
        self.pointwise = nn.Conv2d(channels, channels, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.depthwise(x).relu()
        return self.pointwise(x).relu()


def mobile() -> nn.Module:
    blocks = [Separable(16) for _ in range(4)]
    model = nn.Sequential(nn.Conv2d(3, 16, 3, stride=2, padding=1), nn.ReLU(), *blocks, nn.Conv2d(16, 10, 1))
    for module in model.modules():
        if isinstance(module, nn.Conv2d):
            nn.init.kaiming_normal_(module.weight)
    # What training and a folded BatchNorm often leave: a nearly dead channel, and huge weights that make up for it.
    blocks[1].pointwise.weight.data[5] /= 100
    blocks[1].pointwise.bias.data[5] /= 100
    blocks[2].depthwise.weight.data[5] *= 100
    return model


if __name__ == "__main__":
    torch.manual_seed(0)
    model, images = mobile(), torch.randn(8, 3, 32, 32)
    export(model, {"images": images}, "scores", "float.onnx")
    np.savez("images.npz", images=images.numpy())
