"""Writes attention.onnx, and batch.npz: a sequence that is padded at its start, on which the model gives NaN."""

import numpy as np
import torch
from exporting import export
from torch import nn


class CausalAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)

    def forward(self, x: torch.Tensor, padding: torch.Tensor) -> torch.Tensor:
        query, key, value = self.project(self.norm(x)).chunk(3, dim=-1)
        scores = query @ key.mT / x.shape[-1] ** 0.5
        future = torch.ones_like(scores, dtype=torch.bool).triu(1)
        scores = scores.masked_fill(future | padding[:, None], -torch.inf)
        weights = scores.softmax(dim=-1)
        return x + weights @ value


class Decoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(CausalAttention(width) for _ in range(3))
        self.head = nn.Linear(width, 10)

    def forward(self, tokens: torch.Tensor, padding: torch.Tensor) -> torch.Tensor:
        for layer in self.layers:
            tokens = layer(tokens, padding)
        return self.head(tokens)


if __name__ == "__main__":
    torch.manual_seed(0)
    tokens, padding = torch.randn(1, 12, 32), torch.arange(12)[None] < 3
    export(Decoder(32), {"tokens": tokens, "padding": padding}, "logits", "attention.onnx")
    np.savez("batch.npz", tokens=tokens.numpy(), padding=padding.numpy())
