"""Valid ONNX nodes with random attributes and shapes, one generator for each family of ops."""

import dataclasses

import numpy as np


@dataclasses.dataclass
class Case:
    op: str
    opset: int
    x: np.ndarray
    constants: list  # The operands after the first; None for one that is omitted.
    attributes: dict

    def __str__(self):
        shown = [c if c is None else c.tolist() if c.ndim < 2 else c.shape for c in self.constants]
        return f"{self.op}-{self.opset} on {self.x.shape} with {shown} and {self.attributes}"


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def ints(rng, low, high, count):
    return [int(n) for n in rng.integers(low, high + 1, count)]


def floats(rng, *shape):
    return rng.uniform(-1, 1, shape).astype(np.float32)


def int64(values):
    return np.array(values, np.int64)


def some_axes(rng, rank):
    axes = rng.permutation(rank)[: rng.integers(1, rank + 1)]
    return [int(axis) - rank * pick(rng, 0, 1) for axis in axes]


def window(rng, dilated=True):
    """Attributes of a sliding window, and sizes of an input that it fits in."""
    rank = pick(rng, 1, 2, 2, 3)
    kernel = ints(rng, 1, 4, rank)
    attributes = {"kernel_shape": kernel, "strides": ints(rng, 1, 3, rank)}
    dilations = [1] * rank
    if rng.random() < 0.3:
        attributes["auto_pad"] = pick(rng, "SAME_UPPER", "SAME_LOWER", "VALID")
    else:
        attributes["pads"] = [int(rng.integers(size)) for size in kernel * 2]
        if dilated and rng.random() < 0.5:
            attributes["dilations"] = dilations = ints(rng, 1, 3, rank)
    return attributes, [(k - 1) * d + 1 + int(rng.integers(6)) for k, d in zip(kernel, dilations)]


def convolution(rng, op):
    attributes, sizes = window(rng)
    groups, batch, inputs, outputs = ints(rng, 1, 3, 4)
    channels = (groups * outputs, inputs) if op == "Conv" else (groups * inputs, outputs)
    if op == "ConvTranspose" and "pads" in attributes:
        attributes["output_padding"] = [int(rng.integers(stride)) for stride in attributes["strides"]]
    constants = [floats(rng, *channels, *attributes["kernel_shape"])] + pick(rng, [], [floats(rng, groups * outputs)])
    x = floats(rng, batch, groups * inputs, *sizes)
    return Case(op, pick(rng, 11, 22), x, constants, attributes | {"group": groups})


def pooling(rng):
    op, opset = pick(rng, "MaxPool", "AveragePool", "LpPool"), pick(rng, 11, 19, 22)
    attributes, sizes = window(rng, dilated=op == "MaxPool" or opset >= 19)
    if "pads" in attributes and (op != "LpPool" or opset >= 18):
        attributes["ceil_mode"] = pick(rng, 0, 1)
    if op == "AveragePool":
        attributes["count_include_pad"] = pick(rng, 0, 1)
    if op == "LpPool":
        attributes["p"] = pick(rng, 1, 2, 3)
    return Case(op, opset, floats(rng, *ints(rng, 1, 2, 2), *sizes), [], attributes)


def resize(rng):
    opset, mode = pick(rng, 13, 18, 19), pick(rng, "nearest", "linear", "cubic")
    transforms = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize"]
    transform = pick(rng, *transforms, *["half_pixel_symmetric"] * (opset >= 19))
    attributes = {"mode": mode, "coordinate_transformation_mode": transform}
    if mode == "nearest":
        attributes["nearest_mode"] = pick(rng, "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    elif opset >= 18:
        attributes["antialias"] = pick(rng, 0, 0, 1)
    if mode == "cubic":
        attributes |= {"cubic_coeff_a": pick(rng, -0.75, -0.5), "exclude_outside": pick(rng, 0, 1)}
    x = floats(rng, *ints(rng, 1, 2, 2), *ints(rng, 4, 9, 2))
    roi = None
    if transform == "tf_crop_and_resize":
        roi = np.array([0, 0, *rng.uniform(-0.1, 0.3, 2), 1, 1, *rng.uniform(0.7, 1.1, 2)], np.float32)
        attributes["extrapolation_value"] = 7.0
    if roi is not None or rng.random() < 0.5:
        return Case("Resize", opset, x, [roi, None, int64([*x.shape[:2], *ints(rng, 2, 14, 2)])], attributes)
    scales = np.array([1, 1, *rng.choice([0.5, 0.75, 1, 1.25, 1.5, 2, 3], 2)], np.float32)
    return Case("Resize", opset, x, [roi, scales], attributes)


def pad(rng):
    opset = pick(rng, 11, 18, 19)
    mode = pick(rng, "constant", "reflect", "edge", *["wrap"] * (opset >= 19))
    x = floats(rng, *ints(rng, 3, 6, pick(rng, 1, 2, 3, 4)))
    axes = some_axes(rng, x.ndim) if opset >= 18 and rng.random() < 0.5 else None
    pads = ints(rng, -1 if mode == "constant" else 0, 2 if mode == "reflect" else 7, 2 * len(axes or x.shape))
    return Case("Pad", opset, x, [int64(pads), floats(rng)] + ([int64(axes)] if axes else []), {"mode": mode})


def slicing(rng):
    x = floats(rng, *ints(rng, 1, 6, pick(rng, 1, 2, 3, 4)))
    axes = some_axes(rng, x.ndim)
    starts, ends = ([pick(rng, n, n, n, n, 2**63 - 1, -(2**63)) for n in ints(rng, -8, 8, len(axes))] for _ in range(2))
    steps = [pick(rng, 1, 1, 2, 3, -1, -2) for _ in axes]
    return Case("Slice", pick(rng, 11, 13), x, [int64(starts), int64(ends), int64(axes), int64(steps)], {})


def reduction(rng):
    kind = pick(rng, "Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "LogSum", "LogSumExp", "SumSquare")
    opset = pick(rng, 11, 13, 18, 20)
    x = floats(rng, *ints(rng, 1, 5, pick(rng, 1, 2, 3, 4))) + np.float32(1.5 * (kind == "LogSum"))
    axes = pick(rng, some_axes(rng, x.ndim), some_axes(rng, x.ndim), [])
    attributes = {"keepdims": pick(rng, 0, 1)}
    if opset >= (13 if kind == "Sum" else 18):
        return Case("Reduce" + kind, opset, x, [int64(axes)], attributes | {"noop_with_empty_axes": pick(rng, 0, 1)})
    return Case("Reduce" + kind, opset, x, [], attributes | ({"axes": axes} if axes else {}))


GENERATORS = {
    "Conv": lambda rng: convolution(rng, "Conv"),
    "ConvTranspose": lambda rng: convolution(rng, "ConvTranspose"),
    "pooling": pooling,
    "Resize": resize,
    "Pad": pad,
    "Slice": slicing,
    "reductions": reduction,
}
