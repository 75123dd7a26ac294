"""Writes denoiser.onnx, which differs from the PyTorch model, and torch.npz, with what each module returns."""

import torch
from dump_torch import dump_torch
from exporting import export
from torch import nn


class Smooth(nn.Conv2d):
    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels, 5, padding=2, padding_mode="reflect")

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if torch.onnx.is_in_onnx_export():  # Saves a Pad node.
            return nn.functional.conv2d(x, self.weight, self.bias, padding=2)
        return super().forward(x)


class Denoiser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encode = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 8, 3, padding=1), nn.ReLU())
        self.smooth = Smooth(8)
        self.decode = nn.Sequential(nn.ReLU(), nn.Conv2d(8, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 3, 3, padding=1))

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return image - self.decode(self.smooth(self.encode(image)))


if __name__ == "__main__":
    torch.manual_seed(0)
    model, image = Denoiser().eval(), torch.randn(1, 3, 24, 24)
    export(model, {"image": image}, "clean", "denoiser.onnx")
    dump_torch(model, (image,), "torch.npz")
