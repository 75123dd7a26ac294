"""Writes small valid files for the fuzzers to start from, and a dictionary of each parser's words.

    seeds.py OPSCOPE FOLDER

Each target gets FOLDER/TARGET/ and FOLDER/TARGET.dict.
"""

import base64
import io
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import onnx
from jax import lax

ROOT = Path(__file__).resolve().parents[2]
NODE_TESTS = Path(onnx.__path__[0]) / "backend/test/data/node"
LARGEST = 8192

sys.path.append(str(ROOT / "tests/conformance"))
from stablehlo import PROGRAMS  # noqa: E402


def onnx_seeds():
    """ONNX's node tests. Integer inputs become weights, so that shapes, axes and indices are mutated too."""
    for case in sorted(NODE_TESTS.iterdir()):
        model = onnx.load(case / "model.onnx")
        for index, value in reversed(list(enumerate(model.graph.input))):
            tensor = value.type.tensor_type
            if tensor.elem_type in (onnx.TensorProto.INT64, onnx.TensorProto.INT32) or (
                tensor.elem_type and len(tensor.shape.dim) < 2
            ):
                model.graph.initializer.append(onnx.load_tensor(case / f"test_data_set_0/input_{index}.pb"))
                model.graph.initializer[-1].name = value.name
                del model.graph.input[index]
        if model.ByteSize() < LARGEST / 4:
            yield model.SerializeToString()
    frames = 'File "net.py", line 3, in forward\n    return x.relu()\n'
    metadata = {
        "namespace": ": Net/block.0: Block/relu: aten.relu.default",
        "pkg.torch.onnx.class_hierarchy": "['Net', 'Block', 'aten.relu.default']",
        "pkg.torch.onnx.name_scopes": "['', 'block.0', 'relu']",
        "pkg.torch.onnx.stack_trace": frames,
    }
    model = onnx.load(NODE_TESTS / "test_relu/model.onnx")
    onnx.helper.set_metadata_props(model.graph.node[0], metadata)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "2*batch + (h - 1)//2"
    yield model.SerializeToString()
    for path in sorted(ROOT.glob("../shared/corpus/field/*/*.onnx")):
        yield path.read_bytes()


def texts_in_tests(*folders):
    for folder in folders:
        for path in sorted((ROOT / "tests" / folder).glob("*.cpp")):
            yield from (text for _, text in re.findall(r'R"(\w*)\((.*?)\)\1"', path.read_text(), re.DOTALL))


def stablehlo_seeds():
    on_matrix = [
        lambda x: lax.pad(x, 0.5, [(1, -1, 2), (0, 1, 0)]),
        lambda x: (x.T.reshape(2, 12)[:, 1::3], x[::-1], jnp.concatenate([x, x], 1)),
        lambda x: lax.dynamic_update_slice(x, lax.dynamic_slice(x, (x.argmax(), 1), (2, 2)), (1, x.argmin())),
        lambda x: x[jnp.array([[0, 1], [3, 2]]), 1:3],
        lambda x: jnp.einsum("ab,cb->ac", x, x) + jnp.eye(4),
        lambda x: lax.reduce_precision(x, 5, 10).astype(jnp.bfloat16).clip(0, 1),
        lambda x: lax.population_count(x.view(jnp.int32) << 3) % 7,
        lambda x: lax.switch(x.argmax(), [jnp.exp, jnp.abs, jnp.round], x),
    ]
    for function, *shapes in [*PROGRAMS.values(), *((function, (4, 6)) for function in on_matrix)]:
        module = jax.jit(function).lower(*(jnp.zeros(shape) for shape in shapes)).compiler_ir().operation
        yield module.get_asm().encode()
        yield module.get_asm(print_generic_op_form=True).encode()
        yield module.get_asm(enable_debug_info=True).encode()
    yield from (text.encode() for text in texts_in_tests("hlo_reader", "hlo_export", "hlo_regions"))


def prototxt_seeds():
    window = "kernel_size: 3 stride: 2 pad: 1"
    layers = {
        "Convolution": f'convolution_param {{ num_output: 4 group: 2 {window} weight_filler {{ type: "xavier" }} }}',
        "Pooling": f"pooling_param {{ pool: AVE {window} }}",
        "InnerProduct": "inner_product_param { num_output: 5 axis: 1 }",
        "FullyConnected": "fc_param { num_output: 5 }",
        "BatchNorm": "batch_norm_param { eps: 0.1 use_global_stats: false }",
        "FusedBatchNorm": "fused_bnorm_param { relu: true stride: 2 }",
        "FusedConvBN": f"fused_conv_bn_param {{ num_output: 4 {window} }}",
        "Scale": "scale_param { axis: 1 num_axes: 2 bias_term: true }",
        "LRN": "lrn_param { local_size: 3 }",
        "Eltwise": 'bottom: "x" eltwise_param { coeff: 1 coeff: 2 }',
        "Concat": 'bottom: "x" concat_param { axis: 1 }',
        "Slice": 'top: "z" slice_param { axis: 2 slice_point: 2 }',
        "Reshape": "reshape_param { shape { dim: 0 dim: -1 } axis: 1 num_axes: 3 }",
        "Flatten": "flatten_param { axis: 1 end_axis: 2 }",
        "DummyData": 'dummy_data_param { shape { dim: 2 dim: 3 } data_filler { type: "uniform" } }',
        **dict.fromkeys(["ReLU", "PReLU", "ELU", "Power", "Dropout", "Softmax", "Split"], ""),
        **dict.fromkeys(["SoftmaxWithLoss", "Accuracy"], 'bottom: "x" include { phase: TEST }'),
    }
    start = 'layer { name: "x" type: "Input" top: "x" input_param { shape { dim: 1 dim: 4 dim: 5 dim: 5 } } }\n'
    for kind, rest in layers.items():
        yield f'{start}layer {{ name: "a/b" type: "{kind}" bottom: "x" top: "y" {rest} }}\n'.encode()
    yield from (text.encode() for text in texts_in_tests("prototxt"))
    for path in sorted(ROOT.glob("../shared/corpus/prototxt/*.prototxt")):
        text = path.read_text()
        yield re.sub(r"\d{3,}", "8", text[: text.rindex("\n}", 0, 1800) + 2]).encode()


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def tensor_seeds():
    matrix = np.arange(6).reshape(2, 3)
    for kind in ["<f4", ">f8", "<f2", "i1", "<u8", "?", "<c8", "<U3", "S2"]:
        yield saved(np.save, matrix.astype(kind))
    yield saved(np.save, np.asfortranarray(matrix))
    yield saved(np.savez, a=matrix, b=matrix.T)
    yield saved(np.savez_compressed, a=matrix)
    for kind in ["F32", "BF16", "BOOL", "F8_E4M3"]:
        size = {"F32": 24, "BF16": 12}.get(kind, 6)
        header = json.dumps({"__metadata__": {}, "a": {"dtype": kind, "shape": [2, 3], "data_offsets": [0, size]}})
        yield len(header).to_bytes(8, "little") + header.encode() + bytes(size)
    array = {"array": base64.b64encode(saved(np.save, matrix)).decode(), "polygraphy_class": "ndarray"}
    yield json.dumps([{"x": array}]).encode()
    results = {"lst": [["runner", [{"outputs": {"y": {"values": array}}}]]], "polygraphy_class": "RunResults"}
    yield json.dumps(results).encode()
    yield onnx.helper.make_tensor("x", onnx.TensorProto.INT32, [2], [1, 2]).SerializeToString()
    yield from (path.read_bytes() for path in sorted(NODE_TESTS.glob("test_cast_*/*/output_0.pb")))


def trace_seeds(opscope):
    yield from (path.read_bytes() for path in sorted(ROOT.glob("tests/data/*.opscope")))
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "run.opscope"
        for case, *command in [
            ("basic_conv_with_padding", "run", "--backend", "xsmm"),
            ("gemm_all_attributes", "compare"),
            ("scan9_sum", "run", "--values", "all"),
            ("if", "run", "--repeat", "2"),
            ("softmax_example_expanded", "run", "--values", "stats", "--weights", "hashes"),
        ]:
            model = NODE_TESTS / f"test_{case}/model.onnx"
            subprocess.run([opscope, *command, model, "--trace", trace], check=True, capture_output=True)
            yield trace.read_bytes()


def plan_seeds():
    params = {
        "batchSize": 2,
        "inputFieldShape": [5, 4],
        "kernelShape": [3, 2],
        "inputChannelsPerConvGroup": 2,
        "outputChannelsPerConvGroup": 3,
        "numConvGroups": 2,
    }
    edges = {key: [1, 0] for key in ["truncationLower", "truncationUpper", "paddingLower", "paddingUpper"]}
    operand = {**edges, "dilation": [2, 1], "flip": [True, False]}
    transforms = {"inputTransform": operand, "kernelTransform": operand, "outputTransform": {**edges, "stride": [1, 2]}}
    for plan in [
        {"expandDims": [1, 0], "flattenDims": [0, 1, 2]},
        {"extraFieldDims": 1, "swapOperands": True, "outChanFlattenDims": [1]},
        {"dilatePostConv": [0], "combineConvGroupsFactor": 2},
        {"convGroupGrainSize": 2, "inChanGrainSize": 4, "outChanGrainSize": 8},
    ]:
        yield f"{json.dumps(params)}\n{json.dumps(plan)}".encode()
        yield f"{json.dumps(params | transforms)}\n{json.dumps(plan)}".encode()


def words_in(*patterns):
    """The quoted words of a parser's sources, and the fields of its schema."""
    paths = (path for pattern in patterns for path in (ROOT / "core/opscope").glob(pattern))
    return {word for path in paths for word in re.findall(r'(?:"| )([\w.]{2,40})(?:"| = \d)', path.read_text())}


def main():
    opscope, folder = sys.argv[1], Path(sys.argv[2])
    for target, seeds, sources in [
        ("onnx", onnx_seeds(), ["formats/onnx/*.cpp", "ops/[!s]*/*.cpp", "ops/s[!t]*/*.cpp"]),
        ("stablehlo", stablehlo_seeds(), ["formats/stablehlo/*.cpp", "ops/stablehlo/*.cpp"]),
        ("prototxt", prototxt_seeds(), ["formats/prototxt/*"]),
        ("tensors", tensor_seeds(), ["formats/*.cpp"]),
        ("trace", trace_seeds(opscope), ["trace/*.cpp"]),
        ("plan", plan_seeds(), ["conv/plan_json.cpp"]),
    ]:
        shutil.rmtree(folder / target, ignore_errors=True)
        (folder / target).mkdir(parents=True)
        for index, seed in enumerate(seed for seed in seeds if len(seed) <= LARGEST):
            (folder / target / str(index)).write_bytes(seed)
        words = sorted(word for word in words_in(*sources) if word.isascii())
        (folder / f"{target}.dict").write_text("".join(f'"{word}"\n' for word in words))


if __name__ == "__main__":
    main()
